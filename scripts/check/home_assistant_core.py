"""The real Home Assistant with MQTT and its recorder, for home_assistant.py.

It runs in Home Assistant's own Python, and its arguments are its folder and two ports. For each line of
input, it prints JSON: its entities' states, and the sums that its statistics make of them since it started.
"""

import asyncio
import json
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.components.sensor.recorder import compile_statistics
from homeassistant.helpers import recorder
from homeassistant.setup import async_setup_component
from homeassistant.util.dt import utcnow


def sums(hass, start):
    with recorder.session_scope(hass=hass, read_only=True) as session:
        compiled = compile_statistics(hass, session, start, utcnow(), {}).platform_stats
    return {row["meta"]["statistic_id"]: row["stat"].get("sum") for row in compiled}


async def main(folder, broker_port, http_port):
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    config = {"http": {"server_host": ["127.0.0.1"], "server_port": int(http_port)}}
    config["recorder"] = {"commit_interval": 0}
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    recorder.async_initialize_recorder(hass)
    start = utcnow()
    for component in ("homeassistant", "recorder", "mqtt"):
        assert await async_setup_component(hass, component, config), component
    await hass.async_start()
    if not hass.config_entries.async_entries("mqtt"):  # As a user does, under Add integration.
        flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        answers = {"broker": "127.0.0.1", "port": int(broker_port)}
        answers |= {"other_settings": {"set_client_cert": False, "set_ca_cert": "off"}}
        done = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
        assert done["type"] == "create_entry", done
    while await asyncio.to_thread(sys.stdin.readline):
        await recorder.get_instance(hass).async_block_till_done()
        summed = await recorder.get_instance(hass).async_add_executor_job(sums, hass, start)
        states = {state.name: [state.state, summed.get(state.entity_id)] for state in hass.states.async_all()}
        print(json.dumps(states), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
