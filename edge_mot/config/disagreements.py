"""The mistakes in a config that no table shows by itself."""

from collections.abc import Iterator, Sequence

from edge_mot.config.areas import VISITORS, AreaConfig, HeadcountConfig
from edge_mot.config.overhead import SIDE_METRES, OverheadCamera, is_y_up
from edge_mot.config.schema import CameraConfig
from edge_mot.config.site import Site
from edge_mot.core.classes import plain

_FARTHEST = 0.45
"""From the centre of an area's picture, as a share of its side."""


def disagreements(site: Site) -> Iterator[str]:
    """Each as "key: what to do"."""
    yield from _repeats("camera", [camera.name for camera in site.camera])
    yield from _repeats("area", [area.name for area in site.area])
    yield from _repeats("headcount", [headcount.name for headcount in site.headcount])
    yield from _repeats("webhook", [hook.name or str(number) for number, hook in enumerate(site.webhook, 1)])
    for camera in site.camera:
        yield from _of_counting(camera)
        yield from _of_shapes(site, camera)
    for area in site.area:
        yield from _of_area(site, area)
    for headcount in site.headcount:
        yield from _of_headcount(site, headcount)


def _of_counting(camera: CameraConfig) -> Iterator[str]:
    """Names that are used twice, and the movements and alerts that name what is not there."""
    lines, zones = [table.name for table in camera.line], [table.name for table in camera.zone]
    yield from _repeats(f"{camera.key}.line", lines)
    yield from _repeats(f"{camera.key}.zone", zones)
    yield from _repeats(f"{camera.key}.movement", [table.name for table in camera.movements])
    yield from _repeats(f"{camera.key}.alert", [table.name for table in camera.alert])
    if len(set(camera.arms)) == 1:
        yield f"{camera.key}.arms: name two lines or more, one across each arm of the junction"
    named = [("arms", name, "line or zone", lines + zones) for name in camera.arms]
    named += [
        (f"movement[{table.name}].{key}", name, "line or zone", lines + zones)
        for table in camera.movement
        for key, name in (("from", table.origin), ("to", table.to))
    ]
    for alert in camera.alert:
        kind, name, names = ("line", alert.line, lines) if alert.line else ("zone", str(alert.zone), zones)
        named.append((f"alert[{alert.name}].{kind}", name, kind, names))
        if alert.speed_above is not None and camera.ground is None:
            yield f"{camera.key}.alert[{alert.name}].speed_above: speeds need a [camera.ground]; add it"
    for key, name, kind, names in named:
        if name not in names:
            yield f"{camera.key}.{key}: there is no {kind} {name!r}; it has {', '.join(names) or 'none'}"
        elif name in lines and name in zones and kind == "line or zone":
            yield f"{camera.key}.{key}: {name!r} is both a line and a zone; rename one"


def _of_shapes(site: Site, camera: CameraConfig) -> Iterator[str]:
    """The lines and zones that could count nothing."""
    tracked = site.classes(camera)
    for key, shape in zip(camera.shape_tables(), site.shapes(camera), strict=True):
        if (camera.crop or camera.ignore) and not shape.can_count(camera.crop, camera.ignore):
            in_crop = shape.can_count(camera.crop, [])
            where = "in what the camera ignores" if in_crop else "outside the camera's crop"
            yield (
                f"{key}.points: it lies wholly {where}, so it would count nothing; move it (points "
                "are fractions of the whole frame)"
            )
        elif shape.hugs_the_edge(camera.crop):
            yield (
                f"{key}.points: it runs along the edge of the {'crop' if camera.crop else 'frame'}, "
                "where nothing is seen on its far side; move it inwards"
            )
        for name in () if shape.others else shape.labels or ():
            if tracked is not None and name not in tracked:
                yield (
                    f"{key}.classes: this camera does not track {name!r}; add it to "
                    f"{camera.key if camera.classes else 'detector'}.classes"
                )


def _of_area(site: Site, area: AreaConfig) -> Iterator[str]:
    names = [camera.name for camera in site.camera]
    if area.name in names:
        yield f"{area.key}.name: a camera has it too, and their counts would be mixed; rename one"
    for name in dict.fromkeys(area.cameras):
        if name not in names:
            yield f"{area.key}.cameras: there is no camera {name!r}; there are {', '.join(names) or 'none'}"
    cameras = site.cameras_of(area)
    first = next((camera for camera in cameras if camera.ground), None)
    for camera in cameras:
        if camera.ground is None:
            yield f"{camera.key}.ground: {area.key} needs it; add it, or have edge-mot align find it"
        elif first and first.ground and is_y_up(camera.ground) != is_y_up(first.ground):
            yield (
                f"{camera.key}.ground.metres: they are a mirror image of {first.key}'s; give every camera of "
                f"{area.key} the same x and y"
            )
    if any(zone.name == VISITORS for zone in area.zone):
        yield f"{area.key}.zone[{VISITORS}].name: every area has that zone, over all of it; choose another"
        return
    above = site.overhead(area)
    yield from _of_counting(above)
    yield from _out_of_reach(above, cameras)
    tracked = [site.classes(camera) for camera in cameras]
    named = {area.key: area.classes} | {key: table.classes for key, table in above.shape_tables().items()}
    for key, classes in named.items():
        for name in site.labels(classes or ()):
            if area.classes and name not in site.labels(area.classes):
                yield f"{key}.classes: this area does not track {name!r}; add it to {area.key}.classes"
            elif tracked and all(own is not None and name not in own for own in tracked):
                yield f"{key}.classes: none of its cameras tracks {name!r}; add it to their classes"


def _out_of_reach(above: OverheadCamera, cameras: Sequence[CameraConfig]) -> Iterator[str]:
    places = {
        f"{camera.key}.ground": above.overhead.to_fractions(camera.ground.metres).tolist()
        for camera in cameras
        if camera.ground
    }
    places |= {key: table.points for key, table in above.shape_tables().items() if table is not above.zone[0]}
    for key, points in places.items():
        if any(abs(part - 0.5) > _FARTHEST for point in points for part in point):
            yield (
                f"{key}.metres: they are over {_FARTHEST * SIDE_METRES:.0f} m from the middle of "
                f"{above.key}; give metres, on the axes of its cameras' grounds"
            )


def _of_headcount(site: Site, headcount: HeadcountConfig) -> Iterator[str]:
    lines = site.doors()
    if any(place.name == headcount.name for place in (*site.camera, *site.area)):
        yield f"{headcount.key}.name: a camera or an area has it too, so their counts would mix; rename one"
    yield from _repeats(f"{headcount.key}.alert", [table.name for table in headcount.alert])
    for door in dict.fromkeys(headcount.doors):
        if door not in lines:
            there = f"there are {', '.join(lines)}" if lines else "no camera or area has a line yet"
            yield f'{headcount.key}.doors: there is no line {door!r}; write "CAMERA/LINE": {there}'
        elif headcount.doors.count(door) > 1:
            yield f"{headcount.key}.doors: {door!r} is listed twice; list each door once"
        elif headcount.classes:
            yield from _unreported_classes(site, headcount, door)


def _unreported_classes(site: Site, headcount: HeadcountConfig, door: str) -> Iterator[str]:
    """A headcount knows a crossing's class only by the name that the door's line counts it under."""
    wanted = site.labels(headcount.classes or ())
    place, line = next(
        (place, shape)
        for place in site.places()
        for shape in site.shapes(place)
        if shape.kind == "line" and (place.name, shape.name) == site.doors()[door]
    )
    counted, known = line.labels or {}, {*wanted, *map(plain, wanted.values())}
    for name in wanted:
        if plain(label := counted.get(name, name)) not in known:
            yield f"{headcount.key}.classes: {door!r} counts {name!r} as {label!r}; name that group instead"
    counts_all = line.others and site.classes(place) is None
    has_numbers = any(name.isdecimal() for name in (*wanted, *counted))
    if not (counts_all or has_numbers or wanted.keys() & counted.keys()):
        yield f"{headcount.key}.classes: {door!r} counts none of them; add one to that line's classes"


def _repeats(key: str, names: list[str]) -> Iterator[str]:
    for name in dict.fromkeys(name for name in names if names.count(name) > 1):
        yield f"{key}[{name}].name: it is used twice; give each a name of its own"
