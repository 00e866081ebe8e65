"""Home Assistant's MQTT discovery: a retained message that describes each entity."""

import hashlib
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

from edge_mot.analytics.totals import heading_of, measures_by_place
from edge_mot.config import Site
from edge_mot.config.shapes import Measure
from edge_mot.outputs.broker import Broker
from edge_mot.outputs.meters import Counts

_COUNT = {"state_class": "total", "last_reset_value_template": "{{ value_json.since or '' }}"}
_NOW = {"state_class": "measurement"}
# Speeds are summed up over all time. A state class would have Home Assistant take statistics of statistics.
_SPEED = {"device_class": "speed", "unit_of_measurement": "km/h"}
_MEASURED = {"entity_category": "diagnostic"}
_JPEG = {"image_encoding": "b64", "content_type": "image/jpeg"}
_LEFT = "{{ value_json.headcount.resets[0].left if value_json.headcount.resets else None }}"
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
_DIRECTIONS = {"in": "in", "out": "out", "entries": "in", "exits": "out", "count": "in"}
"""By the key of a count: the direction of its events."""


def meter_payload(measures: Iterable[Measure], counts: Counts, since: str | None) -> str:
    """What a camera's counting sensors read. It has the form of its totals."""
    sums: Counter[tuple[str, ...]] = Counter()
    for key, count in counts.items():
        sums[key[:3]] += count
    payload: dict[str, Any] = {"since": since}
    for measure in measures:
        if keys := [key for key in _SENSORS.get(measure.kind, ()) if key in _DIRECTIONS]:
            figures = {key: sums[measure.kind, measure.name, _DIRECTIONS[key]] for key in keys}
            payload.setdefault(heading_of(measure.kind), {})[measure.name] = figures
    return json.dumps(payload)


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
    areas = {area.name for area in site.area}
    has_pictures = site.evidence is not None and site.evidence.home_assistant and site.pictures != "off"
    for place, measures in measures_by_place(site).items():
        for measure in measures:
            shape = (measure.kind, measure.name) * (place in areas)  # Each of an area's is tracked by itself.
            tracked = [*online, {"topic": broker.topic(place, "availability", *shape)}]
            for component, key, entity in _entities(place, measure, broker):
                own = _digest(place, measure.kind, measure.name, key)
                entities.append(
                    (component, own, entity | {"availability": online if key == "left" else tracked})
                )
        if has_pictures and any(measure.kind == "alert" for measure in measures):
            picture = {"name": f"{place} latest alert", "image_topic": broker.topic(place, "picture")}
            entities.append(("image", _digest(place, "picture"), picture | _JPEG | {"availability": online}))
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
    if measure.kind == "headcount":
        sensor = _NOW | {"state_topic": broker.topic(camera, "counts")}
        yield (
            "sensor",
            "value",
            sensor | {"name": camera, "value_template": "{{ value_json.headcount.value }}"},
        )
        yield (
            "sensor",
            "left",
            sensor | _MEASURED | {"name": f"{camera} left at reset", "value_template": _LEFT},
        )
        return
    # Escaped, so that nothing in a name is read as a template.
    name = re.sub("[^A-Za-z0-9 ]", lambda match: f"\\U{ord(match[0]):08x}", measure.name)
    for key, (ending, traits) in (_SENSORS[measure.kind] | _speed_sensors(measure)).items():
        template = f"{{{{ value_json['{heading_of(measure.kind)}']['{name}']['{key}'] }}}}"
        topic = broker.topic(camera, "meters" if key in _DIRECTIONS else "counts")
        state = {"state_topic": topic, "value_template": template}
        yield "sensor", key, {"name": f"{title} {ending}"} | state | traits


def _speed_sensors(measure: Measure) -> dict[str, tuple[str, dict[str, str]]]:
    sensors: dict[str, tuple[str, dict[str, str]]] = {}
    for way in ("", " in", " out") if measure.kind == "line" else ("",):
        suffix = way.replace(" ", "_")
        sensors[f"mean_speed{suffix}_kmh"] = f"mean speed{way}", _SPEED
        sensors[f"p85_speed{suffix}_kmh"] = f"85th percentile speed{way}", _SPEED
        sensors[f"speeds_measured{suffix}"] = f"speeds measured{way}", _MEASURED
    return sensors if measure.has_speed else {}


def _digest(*names: str) -> str:
    return hashlib.sha256(json.dumps(names).encode()).hexdigest()[:16]
