"""A site: what its tables mean together."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from os import PathLike
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from pydantic import ValidationError

from edge_mot.config.areas import AreaConfig
from edge_mot.config.counting import LineConfig
from edge_mot.config.mistakes import ConfigError, explain
from edge_mot.config.overhead import OverheadCamera, overhead_camera
from edge_mot.config.schema import CameraConfig, Document
from edge_mot.config.secrets import expand_name
from edge_mot.config.shapes import Measure, Shape
from edge_mot.core.classes import class_indices, plain
from edge_mot.core.errors import EdgeMotError


class Site(Document):
    """The description of a site and its cameras. Its secrets are still `${NAME}`."""

    def as_document(self) -> dict[str, Any]:
        """The keys that have been given, as a TOML file would hold them."""
        return self.model_dump(mode="json", exclude_unset=True, exclude_none=True, by_alias=True)

    def device_name(self, or_as_written: bool = False) -> str:
        """With its `${NAME}`s filled in. Outside the service, they may not be set."""
        with suppress(*[EdgeMotError] * or_as_written):
            return expand_name(self.device)
        return self.device

    @property
    def zone(self) -> ZoneInfo | None:
        """The site's time zone; None is the system's."""
        return ZoneInfo(self.timezone) if self.timezone else None

    def choose_camera(self, name: str | None, source: object = None) -> CameraConfig:
        """The camera that is named, or the only one, or the one with this source."""
        if name is None and len(self.camera) <= 1:
            return self.camera[0] if self.camera else CameraConfig(name="camera")
        fitting = [c for c in self.camera if (c.name == name if name else source and c.source == source)]
        if len(fitting) != 1:
            names = ", ".join(camera.name for camera in self.camera) or "it has none"
            if name:
                raise EdgeMotError(f"there is no camera {name!r} in the config; its cameras are: {names}")
            raise EdgeMotError(f"give --camera, or camera=, the name of one of the config's cameras: {names}")
        return fitting[0]

    def cameras_of(self, area: AreaConfig) -> list[CameraConfig]:
        return [camera for camera in self.camera if camera.name in area.cameras]

    def overhead(self, area: AreaConfig) -> OverheadCamera:
        """An area as one more camera, which looks straight down."""
        cameras = self.cameras_of(area)
        chosen = [camera.classes or self.detector.classes or () for camera in cameras]
        inherited = list(dict.fromkeys(name for own in chosen for name in own))
        return overhead_camera(area, cameras, area.classes or inherited or None)

    def places(self) -> list[CameraConfig]:
        """All that has lines and zones: the cameras, and then the areas as cameras."""
        return [*self.camera, *map(self.overhead, self.area)]

    def doors(self) -> dict[str, tuple[str, str]]:
        """Each line as a headcount names it, with the name of its camera or area, and its own."""
        places: list[CameraConfig | AreaConfig] = [*self.camera, *self.area]
        return {
            f"{place.name}/{line.name}": (place.name, line.name) for place in places for line in place.line
        }

    def classes(self, camera: CameraConfig) -> list[str] | None:
        """The classes that a camera tracks, with groups spelled out. None is all."""
        names = camera.classes or self.detector.classes
        return None if names is None else list(self.labels(names))

    def keeping_groups(self, inherited: Sequence[str]) -> "Site":
        """A site whose one camera has had its classes narrowed, and still counts them as `inherited` did."""
        chosen, labels = list(map(plain, self.camera[0].classes or ())), self.labels(inherited)
        groups = {
            name: members if plain(name) in chosen else [m for m in members if plain(m) in chosen] or members
            for name, members in self.groups.items()
        }
        camera = self.camera[0].model_copy(update={"classes": [labels.get(name, name) for name in chosen]})
        return self.model_copy(update={"groups": groups, "camera": [camera]})

    def inherited_classes(self, camera: CameraConfig) -> Sequence[str]:
        """The classes and groups under whose names a line or a zone counts, if it names none itself."""
        return camera.classes or self.detector.classes or list(self.groups)

    def shapes(self, camera: CameraConfig) -> list[Shape]:
        return [
            Shape(
                "line" if isinstance(table, LineConfig) else "zone",
                table.name,
                table.points,
                self.labels(table.classes or self.inherited_classes(camera)),
                others=table.classes is None,
                anchor=table.anchor or camera.anchor,
                min_dwell=0.0 if isinstance(table, LineConfig) else table.min_dwell,
                has_speed=camera.ground is not None,
            )
            for table in camera.shape_tables().values()
        ]

    def measures(self, camera: CameraConfig) -> list[Measure]:
        """All that a camera keeps totals of."""
        return [
            *self.shapes(camera),
            *(Measure("movement", table.name) for table in camera.movements),
            *(Measure("unfinished", name) for name in dict.fromkeys(t.origin for t in camera.movements)),
            *(Measure("alert", table.name) for table in camera.alert),
        ]

    def counted_classes(
        self, camera: CameraConfig, measure: Measure, class_names: Sequence[str]
    ) -> list[str]:
        """The names under which a measure can count a model's classes, if known. An alert has none."""
        if measure.kind == "alert" or not class_names:
            return []
        places = {"movement": [t.to for t in camera.movements if t.name == measure.name]}
        shapes = [
            shape
            for shape in self.shapes(camera)
            if shape.name in places.get(measure.kind, [measure.name])
            and (shape.kind == measure.kind or measure.kind not in ("line", "zone"))
        ]
        chosen = self.classes(camera)
        tracked = range(len(class_names)) if chosen is None else class_indices(chosen, class_names)
        labels = (shape.label(n, class_names[n], class_names) for shape in shapes for n in tracked)
        return list(dict.fromkeys(filter(None, labels)))

    def secret_texts(self) -> dict[str, str]:
        """By key, the values in which `${NAME}` stands for a secret."""
        texts = {f"{camera.key}.source": camera.source for camera in self.camera}
        texts |= {
            "device": self.device,
            "http.token": self.http.token,
            "http.read_token": self.http.read_token,
        }
        if self.mqtt:
            texts |= {
                f"mqtt.{key}": getattr(self.mqtt, key) for key in ("url", "username", "password", "prefix")
            }
        for number, webhook in enumerate(self.webhook, 1):
            own = {"url": webhook.url, "secret": webhook.secret}
            own |= {f"headers.{name}": value for name, value in webhook.headers.items()}
            texts |= {f"webhook[{webhook.name or number}].{key}": text for key, text in own.items()}
        return {key: text for key, text in texts.items() if text}

    def named_classes(self, class_names: Sequence[str] | None = None) -> list[tuple[str, str]]:
        """Each class that a key names, with that key.

        A group that no key names, and that has none of `class_names`, is for another model, and is left out.
        """
        lists = {"detector.classes": self.detector.classes}
        lists |= {f"{headcount.key}.classes": headcount.classes for headcount in self.headcount}
        for camera in self.places():
            lists[f"{camera.key}.classes"] = camera.classes
            lists |= {f"{key}.classes": table.classes for key, table in camera.shape_tables().items()}
        named = [(key, name) for key, names in lists.items() for name in names or ()]
        used, known = {plain(name) for _, name in named}, set(map(plain, class_names or ()))
        classes = [(key, name) for key, name in named if plain(name) not in map(plain, self.groups)]
        for group, members in self.groups.items():
            if class_names is None or plain(group) in used or known & set(map(plain, members)):
                classes += [(f"groups.{group}", member) for member in members]
        return classes

    def class_mistakes(self, class_names: Sequence[str], every_group: bool = False) -> Iterator[str]:
        """Each named class that the detector lacks, whose count would stay at zero."""
        for key, name in self.named_classes(None if every_group else class_names):
            try:
                class_indices([name], class_names)
            except EdgeMotError as error:
                yield f"{key}: {error}"

    def check_classes(self, class_names: Sequence[str]) -> None:
        """Refuse the first such mistake, for a site of one camera."""
        for mistake in self.class_mistakes(class_names):
            raise EdgeMotError(mistake.removeprefix(f"{self.camera[0].key}.classes: "))

    def labels(self, names: Sequence[str]) -> dict[str, str]:
        """The name that each class is counted under. One that is listed by itself is in no group."""
        groups = {plain(name): name for name in self.groups}
        chosen = [groups[plain(name)] for name in names if plain(name) in groups]
        grouped = {plain(member): group for group in reversed(chosen) for member in self.groups[group]}
        return grouped | {plain(name): plain(name) for name in names if plain(name) not in groups}


def validated(document: dict[str, Any], path: str | PathLike[str] | None) -> Site:
    """A site whose tables are each right. Its relative paths start from the folder of `path`, if any."""
    try:
        return Site.model_validate(document, context=path and Path(path).absolute().parent)
    except ValidationError as error:
        errors = sorted(error.errors(), key=lambda one: one["type"] != "extra_forbidden")
        raise ConfigError(path, [explain(one, document) for one in errors]) from None
