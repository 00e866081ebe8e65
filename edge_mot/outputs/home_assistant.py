"""Home Assistant's MQTT discovery: a retained message that describes each entity."""

import hashlib
import json
import re
from collections.abc import Iterator
from typing import Any

from edge_mot.analytics.totals import heading_of
from edge_mot.config import Site
from edge_mot.config.shapes import Measure
from edge_mot.outputs.broker import Broker

_COUNT = {"state_class": "total_increasing"}
_NOW = {"state_class": "measurement"}
_SPEED = _NOW | {"device_class": "speed", "unit_of_measurement": "km/h"}
_SENSORS: dict[str, dict[str, tuple[str, dict[str, str]]]] = {
    "line": {"in": ("in", _COUNT), "out": ("out", _COUNT)},
    "zone": {
        "occupancy": ("occupancy", _NOW),
        "entries": ("entries", _COUNT),
        "exits": ("exits", _COUNT),
        "longest_wait": ("longest wait", _NOW | {"device_class": "duration", "unit_of_measurement": "s"}),
    },
    "movement": {"count": ("count", _COUNT)},
    "unfinished": {"count": ("unfinished", _COUNT)},
}
"""By kind, and then by the key in the totals: the end of the entity's name, and what else describes it."""
_SPEEDS = {"mean_speed_kmh": ("mean speed", _SPEED), "p85_speed_kmh": ("85th percentile speed", _SPEED)}


def announcements(site: Site, broker: Broker, version: str) -> dict[str, str]:
    """By topic. IDs are digests of the names, which may hold characters that an ID may not."""
    device_id, prefix = _digest(broker.table.prefix, broker.device), broker.table.discovery_prefix
    shared = {
        "device": {
            "identifiers": [f"edge-mot-{device_id}"],
            "name": broker.device,
            "model": "edge-mot",
            "sw_version": version,
        },
        "origin": {"name": "edge-mot", "sw_version": version},
        "availability_mode": "all",
    }
    online = [{"topic": broker.topic("availability")}]
    health = {"name": "problem", "device_class": "problem", "entity_category": "diagnostic"}
    health |= {
        "state_topic": broker.topic("health"),
        "value_template": "{{ 'OFF' if value_json.status == 'ok' else 'ON' }}",
    }
    entities: list[tuple[str, str, dict[str, Any]]] = [
        ("binary_sensor", "health", health | {"availability": online})
    ]
    for camera in site.camera:
        tracked = {"availability": [*online, {"topic": broker.topic(camera.name, "availability")}]}
        for measure in site.measures(camera):
            for component, key, entity in _entities(camera.name, measure, broker):
                entities.append(
                    (component, _digest(camera.name, measure.kind, measure.name, key), entity | tracked)
                )
    return {
        f"{prefix}/{component}/edge-mot-{device_id}/{own}/config": json.dumps(
            entity | shared | {"unique_id": f"edge-mot-{device_id}-{own}"}
        )
        for component, own, entity in entities
    }


def _entities(camera: str, measure: Measure, broker: Broker) -> Iterator[tuple[str, str, dict[str, Any]]]:
    title = f"{camera} {measure.name}"
    if measure.kind == "alert":
        states = {"payload_on": "raised", "payload_off": "cleared", "device_class": "problem"}
        yield (
            "binary_sensor",
            "raised",
            {"name": title, "state_topic": broker.topic(camera, "alerts", measure.name)} | states,
        )
        return
    # Escaped, so that nothing in a name is read as a template.
    name = re.sub("[^A-Za-z0-9 ]", lambda match: f"\\U{ord(match[0]):08x}", measure.name)
    for key, (ending, traits) in (_SENSORS[measure.kind] | (_SPEEDS if measure.has_speed else {})).items():
        template = f"{{{{ value_json['{heading_of(measure.kind)}']['{name}']['{key}'] }}}}"
        state = {"state_topic": broker.topic(camera, "counts"), "value_template": template}
        yield "sensor", key, {"name": f"{title} {ending}"} | state | traits


def _digest(*names: str) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
