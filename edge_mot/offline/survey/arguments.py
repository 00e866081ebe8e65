"""Which camera each of a survey's recordings and files of detections belongs to."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from edge_mot.config import Site, with_options
from edge_mot.core.errors import EdgeMotError
from edge_mot.offline.survey.recordings import recordings_in

PathsByCamera = dict[str, list[Path]]


def assign_recordings(
    site: Site, given: Sequence[Path], camera: str | None, results: Path | None, note: Callable[[str], None]
) -> PathsByCamera:
    """Each camera's recordings, in the config's order.

    They are given as CAMERA=PATH, or are all of one camera, or lie in folders that are named after theirs.
    """
    names = [one.name for one in site.camera]
    named, plain = _split(given, names)
    if named and (plain or camera):
        other = f"--camera {camera}" if camera else str(plain[0])
        raise EdgeMotError(f"give every recording as CAMERA=PATH, or none; leave out or change {other}")
    if not named and (camera or len(names) <= 1):
        return {site.choose_camera(camera).name: plain}
    strays: list[Path] = []
    for path in plain:
        if not path.exists():
            raise EdgeMotError(f"there is no file or folder {path}")
        # A camera's folder may be a link, which is not followed among its recordings.
        links = [own for name in names if (own := path / name).is_symlink() and own.is_dir()]
        for found in (one for root in (path, *links) for one in recordings_in(root, results)):
            parts = path.absolute().name, *found.relative_to(path).parts, found.stem
            owner = next((name for part in parts[::-1] for name in names if _is_same(part, name)), None)
            (named.setdefault(owner, []) if owner else strays).append(found)
    if not named:
        raise EdgeMotError(
            f"say which camera the recordings show: give --camera NAME, or CAMERA=PATH for each, or put them "
            f"in folders that are named after the cameras: {', '.join(names)}"
        )
    if strays:
        note(f"{len(strays)} of the recordings are in no camera's folder, and are left out: {strays[0]}, …")
    return {name: named[name] for name in names if name in named}


def assign_detections(site: Site, given: Sequence[Path], cameras: Sequence[str]) -> PathsByCamera:
    """Each camera's detections: CAMERA=PATH, or else its own folder or file in a folder that is given."""
    named, plain = _split(given, [one.name for one in site.camera])
    for path in plain:
        if not path.exists():
            raise EdgeMotError(f"--detections: there is no file or folder {path}")
        inside = list(path.iterdir()) if path.is_dir() else []
        for name in cameras:
            own = [one for one in (path, *inside) if _is_same(one.name if one.is_dir() else one.stem, name)]
            own = [one for one in own if one.is_dir() or one.suffix.lower() in (".txt", ".csv")]
            if len(cameras) == 1 and (len(site.camera) <= 1 or not own):
                own = [path]
            named.setdefault(name, []).extend(own[-1:])
    for name in cameras if given else ():
        if not named.get(name):
            raise EdgeMotError(f"--detections has none for {name}: add --detections {name}=PATH")
    return named


def surveyed_site(
    site: Site,
    cameras: Sequence[str],
    options: Mapping[str, Any],
    spell: Callable[[str], str],
    without: Sequence[str],
) -> Site:
    """The site with the command's options, and only those areas and headcounts that these cameras serve.

    An area keeps all its cameras, so that what the others would have seen is known to be untracked. One
    camera by itself does not make a survey of an area that has more.
    """
    areas = [area for area in site.area if len({*area.cameras} & {*cameras}) >= min(len(area.cameras), 2)]
    places, doors = {*cameras, *(area.name for area in areas)}, site.doors()
    headcounts = [one for one in site.headcount if all(doors[door][0] in places for door in one.doors)]
    needed = {*cameras, *(name for area in areas for name in area.cameras)}
    configs = [one for one in site.camera if one.name in needed] or [site.choose_camera(None)]
    sites = [with_options(site, config, options, spell, without) for config in configs]
    tables = {"camera": [own.camera[0] for own in sites], "area": areas, "headcount": headcounts}
    return sites[0].model_copy(update=tables)


def _split(given: Sequence[Path], names: Sequence[str]) -> tuple[PathsByCamera, list[Path]]:
    """The paths that are given as CAMERA=PATH, and the others. A file may have = in its own name."""
    named: PathsByCamera = {}
    plain = []
    for path in given:
        text = str(path)
        name = next((name for name in names if _is_same(text[: len(name) + 1], f"{name}=")), None)
        if path.exists() or "=" not in text.partition("/")[0]:
            plain.append(path)
        elif name is None or text[len(name) + 1 :] == "":
            raise EdgeMotError(
                f"{path} is neither a file nor CAMERA=PATH; the cameras are: {', '.join(names)}"
            )
        else:  # The shell leaves a ~ after = as it is.
            named.setdefault(name, []).append(Path(text[len(name) + 1 :]).expanduser())
    return named, plain


def _is_same(text: str, name: str) -> bool:
    return text.casefold() == name.casefold()
