"""scripts/check/home_assistant.py tries the same against the real Home Assistant."""

import json
import signal

from tests.analytics.test_speeds import FLAT
from tests.daemon.running import LINE, ZONE, Mosquitto, Served, Subscriber, camera, write_parade
from tests.daemon.test_answers import ALERT, MOVEMENT
from tests.rtsp import wait_for


def announced(listener):
    latest = {m.topic: m.payload for m in list(listener.messages) if m.topic.endswith("/config")}
    return {entity["name"]: entity for entity in map(json.loads, filter(None, latest.values()))}


def test_entities_are_announced_come_back_and_go(tmp_path):
    video, odd = write_parade(tmp_path / "p.mp4", laps=20), LINE.replace("door", "'] }}{{ 1")
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as listener:
        mqtt = broker.table + "home_assistant = true\n"
        with Served(
            tmp_path, mqtt + camera("a/b", video, FLAT + LINE + odd + ZONE + MOVEMENT + ALERT.format(5))
        ) as daemon:
            wait_for(lambda: len(announced(listener)) == 1 + 2 * 11 + 7 + 2 + 1)
            entities = announced(listener)
            assert len({entity["unique_id"] for entity in entities.values()}) == len(entities)
            assert entities["a/b door in"]["value_template"] == "{{ value_json['lines']['door']['in'] }}"
            speeds = [entity for name, entity in entities.items() if "speed" in name]
            assert len(speeds) == 21 and not any("state_class" in entity for entity in speeds)
            assert entities["a/b '] }}{{ 1 in"]["value_template"].count("{{") == 1
            for entity in entities.values():
                for topic in (entity["state_topic"], *(one["topic"] for one in entity["availability"])):
                    wait_for(lambda topic=topic: listener.payloads(topic))

            listener.messages.clear()
            listener._client.publish("homeassistant/status", "online")
            wait_for(lambda: announced(listener) == entities)
            daemon.configure(mqtt + camera("a/b", video))
            daemon.process.send_signal(signal.SIGHUP)
            wait_for(lambda: set(announced(listener)) == {"problem", "a/b door in", "a/b door out"})
