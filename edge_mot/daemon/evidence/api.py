"""The HTTP paths of evidence and of checks. None is open to the read token."""

import re
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, ConfigDict, Field, ValidationError
from starlette.responses import FileResponse, JSONResponse, Response

from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.access import Right
from edge_mot.daemon.editing import ConflictError
from edge_mot.daemon.endpoint import Call, Endpoint, error
from edge_mot.daemon.evidence.archive import Key
from edge_mot.daemon.evidence.keeper import Keeper
from edge_mot.daemon.evidence.pictures import shows_too_much
from edge_mot.daemon.evidence.sheet import compare

_MOST_ALERTS, _MOST_TAPS, _MOST_MINUTES = 100, 3000, 15
_WAITING_SECONDS = 10.0
_MEDIA_TYPES = {".jpg": "image/jpeg", ".mp4": "video/mp4"}
_NO_CHECK = "there is no such check; it may have been deleted"


class _Body(BaseModel):
    model_config = ConfigDict(strict=True, allow_inf_nan=False, extra="forbid")


class _NewCheck(_Body):
    camera: str
    minutes: Annotated[float, Field(gt=0, le=_MOST_MINUTES)]


class _Chosen(_Body):
    id: int


class _Tap(_Body):
    time: float
    direction: Literal["in", "out"]


class _Taps(_Chosen):
    line: str
    taps: Annotated[list[_Tap], Field(max_length=_MOST_TAPS)]
    watched: Annotated[float, Field(ge=0)] | None = None


_B = TypeVar("_B", bound=_Body)


class EvidenceApi:
    """The handlers."""

    def __init__(self, keeper: Keeper) -> None:
        self._keeper, self._archive = keeper, keeper.archive

    def endpoints(self) -> dict[str, Endpoint]:
        gets: dict[str, Callable[[Call], Response]] = {
            "/api/alerts": self._alerts,
            "/api/picture": partial(self._of_alert, ".jpg"),
            "/api/clip": partial(self._of_alert, ".mp4"),
            "/api/checks": self._checks,
            "/api/checks/recording": self._recording,
            "/api/checks/sheet": self._sheet,
        }
        posts: dict[str, Callable[[Call], Response]] = {
            "/api/checks/start": self._start,
            "/api/checks/stop": self._stop,
            "/api/checks/tally": self._tally,
            "/api/checks/delete": self._delete,
        }
        return {
            path: Endpoint(
                partial(self._once_loaded, handler), Right.EDIT, "POST" if path in posts else "GET"
            )
            for path, handler in (gets | posts).items()
        }

    def _once_loaded(self, handler: Callable[[Call], Response], call: Call) -> Response:
        self._keeper.wait_until_loaded()
        try:
            return handler(call)
        except OSError as failure:
            return error(503, f"the evidence cannot be read or written: {failure.strerror}")

    def _alerts(self, call: Call) -> Response:
        before, limit = _number(call, "before", "9" * 30), min(_number(call, "limit", "24"), _MOST_ALERTS)
        items = {key: item for key, item in self._archive.items().items() if key.kind == "alert"}
        place, site, alerts = call.query.get("camera"), self._keeper.site, []
        chosen = [key for key, item in items.items() if key.number < before and place in (None, item.place)]
        for key in sorted(chosen, reverse=True)[:limit]:
            if (record := self._archive.read(key)) and not self._keeper.alerts.awaits_picture(key.number):
                has_clip = self._keeper.alerts.awaits_clip(key) or self._archive.path(key, ".mp4").exists()
                has_picture = self._archive.path(key, ".jpg").exists()
                alerts.append(
                    record
                    | {
                        "seen_by": items[key].camera,
                        "privacy": f"{hash(items[key].privacy):x}",
                        "picture": has_picture,
                        "clip": has_clip,
                    }
                )
        return JSONResponse(
            {
                "alerts": alerts,
                "more": len(chosen) > limit,
                "places": sorted({item.place for item in items.values()}),
                "days": site.evidence and site.evidence.days,
                "pictures": site.pictures,
                "is_short_of_room": self._archive.is_short_of_room,
            }
        )

    def _of_alert(self, suffix: str, call: Call) -> Response:
        """Whoever is told of an alert may ask at once, so this waits for what is being made."""
        key, alerts = Key("alert", _number(call, "event")), self._keeper.alerts
        until = time.monotonic() + _WAITING_SECONDS
        while alerts.awaits_picture(key.number) or (suffix == ".mp4" and alerts.awaits_clip(key)):
            if time.monotonic() > until:
                return error(503, "it is still being made; try again in a minute")
            time.sleep(0.05)
        return self._file(key, suffix, f"that event has no {'picture' if suffix == '.jpg' else 'clip'}")

    def _file(self, key: Key, suffix: str, if_missing: str) -> Response:
        path, item = self._archive.path(key, suffix), self._archive.get(key)
        if item is None or not path.exists():
            return error(404, if_missing)
        if shows_too_much(self._keeper.site, item):
            return error(503, "it is being made to obey the new privacy settings; try again in a minute")
        return FileResponse(path, media_type=_MEDIA_TYPES[suffix], stat_result=path.stat())

    def _checks(self, call: Call) -> Response:
        site, keys = self._keeper.site, [key for key in self._archive.items() if key.kind == "check"]
        records = filter(None, map(self._archive.read, reversed(keys)))
        return JSONResponse(
            {
                "checks": list(map(_before_the_tally, records)),
                "cameras": [camera.name for camera in site.camera if camera.line],
                "days": site.evidence and site.evidence.days,
                "pictures": site.pictures,
                "device": site.device_name(or_as_written=True),
            }
        )

    def _start(self, call: Call) -> Response:
        body = _parse(_NewCheck, call)
        return JSONResponse({"id": self._keeper.record(body.camera, 60 * body.minutes).number})

    def _stop(self, call: Call) -> Response:
        key = Key("check", _parse(_Chosen, call).id)
        for recording in self._keeper.recordings:
            if recording.key == key:
                recording.stop()
        return Response(status_code=204) if self._archive.get(key) else error(404, _NO_CHECK)

    def _delete(self, call: Call) -> Response:
        if not self._archive.get(key := Key("check", _parse(_Chosen, call).id)):
            return error(404, _NO_CHECK)
        self._archive.delete(key)
        return Response(status_code=204)

    def _recording(self, call: Call) -> Response:
        key = Key("check", _number(call, "id"))
        return (
            self._file(key, ".mp4", "it has no recording") if self._recorded(key) else error(404, _NO_CHECK)
        )

    def _tally(self, call: Call) -> Response:
        body = _parse(_Taps, call)
        with self._archive.lock:
            if (record := self._recorded(key := Key("check", body.id))) is None:
                return error(404, _NO_CHECK)
            if body.line not in [line["name"] for line in record["lines"]]:
                return error(400, "the camera had no such line")
            watched = record["seconds"] if body.watched is None else min(body.watched, record["seconds"])
            if not all(0 <= tap.time <= watched + 1 for tap in body.taps):
                return error(400, f"a tap's time must be from 0 to the {watched:g} seconds that were watched")
            tally: dict[str, Any] = {"taps": [tap.model_dump() for tap in body.taps], "watched": watched}
            before = record["tallies"].get(body.line, tally | {"is_amended": False})
            tally["is_amended"] = before["is_amended"] or before["taps"] != tally["taps"]
            self._archive.amend(key, {"tallies": record["tallies"] | {body.line: tally}})
        return Response(status_code=204)

    def _sheet(self, call: Call) -> Response:
        if (record := self._recorded(Key("check", _number(call, "id")))) is None:
            return error(404, _NO_CHECK)
        if (tally := record["tallies"].get(line := call.query.get("line"))) is None:
            return error(404, "that line has not been tallied")
        counted = [crossing for crossing in record["counted"] if crossing["line"] == line]
        sheet = compare(tally["taps"], counted, tally["watched"], record["untracked"])
        return JSONResponse(
            sheet | {"is_final": record["state"] == "done", "is_amended": tally["is_amended"]}
        )

    def _recorded(self, key: Key) -> dict[str, Any] | None:
        record = self._archive.read(key) if self._archive.get(key) else None
        if record and record["state"] == "recording":
            raise ConflictError("it is still being recorded")
        return record


def _before_the_tally(record: dict[str, Any]) -> dict[str, Any]:
    """Whoever tallies must not know what was counted."""
    return {key: value for key, value in record.items() if key not in ("counted", "reported", "untracked")}


def _number(call: Call, name: Literal["before", "limit", "event", "id"], default: str = "") -> int:
    if not re.fullmatch("[0-9]{1,30}", text := call.query.get(name, default)):
        raise EdgeMotError(f"{name} must be a whole number, 0 or more")
    return int(text)


def _parse(kind: type[_B], call: Call) -> _B:
    try:
        return kind.model_validate_json(call.body)
    except ValidationError as failure:
        first = failure.errors()[0]
        raise EdgeMotError(f"{'.'.join(map(str, first['loc'])) or 'the body'}: {first['msg']}") from None
