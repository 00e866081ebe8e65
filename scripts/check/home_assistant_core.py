"""The real Home Assistant with MQTT alone, for home_assistant.py. Arguments: its folder and two ports.

It runs in Home Assistant's own Python. For each line of input, it prints its entities' states as JSON.
"""

import asyncio
import json
import sys

from homeassistant import bootstrap, config_entries, core, loader
from homeassistant.auth import auth_manager_from_config
from homeassistant.setup import async_setup_component


async def main(folder, broker_port, http_port):
    hass = core.HomeAssistant(folder)
    loader.async_setup(hass)
    hass.config.skip_pip = True
    config = {"http": {"server_host": ["127.0.0.1"], "server_port": int(http_port)}}
    hass.config_entries = config_entries.ConfigEntries(hass, config)
    await bootstrap.async_load_base_functionality(hass)
    hass.auth = await auth_manager_from_config(hass, [], [])
    for component in ("homeassistant", "mqtt"):
        assert await async_setup_component(hass, component, config), component
    await hass.async_start()
    if not hass.config_entries.async_entries("mqtt"):  # As a user does, under Add integration.
        flow = await hass.config_entries.flow.async_init("mqtt", context={"source": "user"})
        answers = {"broker": "127.0.0.1", "port": int(broker_port)}
        answers |= {"other_settings": {"set_client_cert": False, "set_ca_cert": "off"}}
        done = await hass.config_entries.flow.async_configure(flow["flow_id"], answers)
        assert done["type"] == "create_entry", done
    while await asyncio.to_thread(sys.stdin.readline):
        print(json.dumps({state.name: state.state for state in hass.states.async_all()}), flush=True)
    await hass.async_stop()


if __name__ == "__main__":
    asyncio.run(main(*sys.argv[1:]))
