"""Pictures and clips of alerts, and recordings, from a daemon that is really serving."""

import base64
import io
import json
import signal

import av
import cv2
import numpy as np
import pytest

from tests import shop
from tests.daemon.running import LINE, Mosquitto, Served, Subscriber, camera, write_parade
from tests.daemon.test_web import READER, TOKEN
from tests.rtsp import wait_for

ALERT = '[[camera.alert]]\nname = "entry"\nline = "door"\ndirection = "in"\n'
TOKENS = f'token = "{TOKEN}"\nread_token = "{READER}"'
MASK = "masks = [[[0.7, 0.0], [1.0, 0.0], [1.0, 1.0], [0.7, 1.0]]]\n"
PATIENT = "max_age_ms = 10000\n"


def frames_of(data):
    """Those of a JPEG or an MP4, with their times."""
    with av.open(io.BytesIO(data)) as container:
        return [(frame.time, frame.to_ndarray(format="bgr24")) for frame in container.decode(video=0)]


def marked_box(image):
    """In fractions, the extent of the red that marks objects."""
    rows, columns = np.nonzero((np.abs(image.astype(int) - (60, 60, 255)) < 55).all(axis=2))
    height, width = image.shape[:2]
    return np.array([columns.min() / width, rows.min() / height, columns.max() / width, rows.max() / height])


def grain(image):
    return np.abs(np.diff(cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).astype(int))).mean()


def first_alert(daemon, **wanted):
    def chosen(listed):
        return [alert for alert in listed["alerts"] if wanted.items() <= alert.items()]

    return chosen(daemon.until("/api/alerts", chosen, pause=0.3))[-1]


def record(daemon, seconds, name="gate"):
    daemon.until("/healthz", lambda health: health["cameras"][name]["connected"])
    number = daemon.post("/api/checks/start", json={"camera": name, "minutes": seconds / 60}).json()["id"]
    daemon.until("/api/checks", lambda listed: listed["checks"][0]["state"] != "recording", pause=0.3)
    return number


def reload(daemon, tables, top=None):
    before = daemon.log.count("reloaded")
    daemon.configure(tables)
    daemon.config.write_text(f"{top or ''}\n{daemon.config.read_text()}")
    daemon.process.send_signal(signal.SIGHUP)
    wait_for(lambda: daemon.log.count("reloaded") > before)


def stored_images(daemon):
    files = [*daemon.folder.glob("state/evidence/*.jpg"), *daemon.folder.glob("state/evidence/*.mp4")]
    return {file.name: [image for _, image in frames_of(file.read_bytes())] for file in files}


@pytest.fixture(scope="module")
def parade(tmp_path_factory):
    return write_parade(tmp_path_factory.mktemp("parade") / "parade.mp4", laps=100)


def test_an_alert_has_a_picture_and_a_clip_for_the_installer_and_home_assistant(tmp_path, parade):
    with Mosquitto(tmp_path) as broker, Subscriber(broker) as subscriber:
        gate = broker.table + "home_assistant = true\n" + camera("gate", parade, PATIENT + LINE + ALERT)
        with Served(tmp_path, gate, http=TOKENS) as daemon:
            daemon.ready(TOKEN)
            daemon.until("/api/events", lambda events: any(event["kind"] == "alert" for event in events))
            assert not (tmp_path / "state/evidence").exists()
            assert (
                "[evidence]" in daemon.post("/api/checks/start", json={"camera": "gate", "minutes": 1}).text
            )

            reload(daemon, "[evidence]\n" + gate)
            alert = first_alert(daemon, picture=True)
            (event,) = daemon.get("/api/events", params={"after": alert["event"] - 1, "limit": 1}).json()
            assert (alert["place"], alert["name"], alert["shape"]) == ("gate", "entry", "door")
            picture = daemon.get(event["picture"])
            assert picture.headers["content-type"] == "image/jpeg"
            ((_, image),) = frames_of(picture.content)
            left, top, right, bottom = marked_box(image)
            assert np.allclose([(left + right) / 2, top, bottom], [0.5, 1 / 3, 2 / 3], atol=0.1)
            assert image[70:110, round(160 * (left + right))].mean() > 130  # The block is inside its mark.
            assert np.abs(image[10, 160].astype(int) - (0, 215, 255)).max() < 90  # The line is drawn.
            clip = frames_of(daemon.get("/api/clip", params={"event": event["id"]}).content)
            assert 2.5 < clip[-1][0] <= 6

            reader = {"Authorization": f"Bearer {READER}"}
            for path in "picture", "clip", "alerts", "checks", "checks/recording", "checks/sheet":
                assert daemon.get(f"/api/{path}?event={event['id']}&id=1", headers=reader).status_code == 403
            for query, status in (
                ("event=1", 404),
                ("event=../state", 400),
                ("", 400),
                ("event=" + "9" * 30, 404),
            ):
                assert daemon.get(f"/api/picture?{query}").status_code == status

            topic = "edge-mot/pole7/gate/picture"
            sent = base64.b64decode(wait_for(lambda: subscriber.payloads(topic))[0])
            assert sent in [path.read_bytes() for path in tmp_path.glob("state/evidence/*.jpg")]
            assert any(
                json.loads(message.payload).get("image_topic") == topic
                for message in list(subscriber.messages)
                if message.topic.startswith("homeassistant/image/")
            )

            reload(daemon, "[evidence]\ndays = 0.00001\n" + gate.replace(ALERT, ""))
            wait_for(
                lambda: not any(tmp_path.glob("state/evidence/*")) and not subscriber.payloads(topic)[-1]
            )


def test_nothing_that_is_stored_shows_what_masks_and_blurring_hide(tmp_path, parade):
    def settled(masks, top=None):
        """With no more alerts, so that the files stand still."""
        reload(daemon, "[evidence]\n" + camera("gate", parade, PATIENT + masks + LINE), top)
        for alert in daemon.get("/api/alerts").json()["alerts"]:
            for path in "picture", "clip":
                wait_for(lambda: daemon.get(f"/api/{path}?event={alert['event']}").status_code != 503)  # noqa: B023
        wait_for(lambda: daemon.get("/api/checks/recording?id=1").status_code != 503)
        return stored_images(daemon)

    with Served(tmp_path, "[evidence]\n" + camera("gate", parade, PATIENT + MASK + LINE + ALERT)) as daemon:
        record(daemon, 3)
        number = first_alert(daemon, picture=True)["event"]
        stored = settled(MASK)
        assert {"check-1.mp4", f"alert-{number}.jpg", f"alert-{number}.mp4"} <= stored.keys()
        for images in stored.values():
            # The block, which is the only bright grey, passes under the mask.
            assert all(image[:, 226:, 1].mean() < 8 and grain(image[:50, :80]) > 4 for image in images)

        more = MASK.replace("]]]", "]], [[0.0, 0.8], [0.4, 0.8], [0.4, 1.0], [0.0, 1.0]]]")
        stricter = settled(more, 'pictures = "blurred"')
        assert {name: len(images) for name, images in stricter.items()} == {
            name: len(images) for name, images in stored.items()
        }
        record(daemon, 1)
        stricter = stored_images(daemon)
        assert "check-2.mp4" in stricter
        for images in stricter.values():
            assert all(image[148:, :120].max() < 30 and grain(image[:50, :80]) < 1 for image in images)

        assert settled(more, 'pictures = "off"') == {}
        assert first_alert(daemon, event=number)["picture"] is False
        assert "off" in daemon.post("/api/checks/start", json={"camera": "gate", "minutes": 1}).text


def test_a_check_refuses_bad_requests_and_outlives_a_killed_daemon(tmp_path, parade):
    def post(path, **body):
        return daemon.post(f"/api/checks/{path}", json=body)

    with Served(tmp_path, "[evidence]\n" + camera("gate", parade, PATIENT + LINE)) as daemon:
        daemon.until("/healthz", lambda health: health["cameras"]["gate"]["connected"])
        for body in {"camera": "x", "minutes": 1}, {"camera": "gate", "minutes": 16}, {"camera": "gate"}:
            assert post("start", **body).status_code == 400
        assert post("start", camera="gate", minutes=5).json() == {"id": 1}
        assert post("start", camera="gate", minutes=5).status_code == 409
        assert daemon.get("/api/checks/recording?id=1").status_code == 409
        daemon.until("/api/checks", lambda listed: listed["checks"][0]["seconds"] > 5, pause=0.3)
        daemon.stop(signal.SIGKILL)
        daemon.start()
        (check,) = daemon.until("/api/checks", lambda listed: listed["checks"])["checks"]
        assert (check["state"], check["ending"], "counted" in check) == ("done", "the daemon stopped", False)
        assert frames_of(daemon.get("/api/checks/recording?id=1").content)[-1][0] > check["seconds"] - 1.5

        for line, time in ("gate", 1), ("door", -1), ("door", 900), ("door", "1"):
            assert post("tally", id=1, line=line, taps=[{"time": time, "direction": "in"}]).status_code == 400
        assert daemon.get("/api/checks/sheet?id=1&line=door").status_code == 404
        last = {"time": check["seconds"], "direction": "out"}
        assert post("tally", id=1, line="door", taps=[last]).status_code == 204
        sheet = daemon.get("/api/checks/sheet?id=1&line=door").json()
        # What crossed just before the kill may never have been stored, so that time is untracked.
        assert (sheet["both"]["missed"], sheet["untracked"]["tallied"]) == (0, 1)
        assert post("delete", id=1).status_code == 204
        assert not any(tmp_path.glob("state/evidence/*"))


def test_alerts_of_an_area_and_a_headcount_are_shown_by_a_camera_that_sees_them(tmp_path):
    sources = {name: shop.write_video(tmp_path / f"{name}.mp4", name, 13) for name in shop.CAMERAS}
    at_the_till = '[[area.alert]]\nname = "served"\nzone = "till"\noccupancy_above = 0\n'
    tables = shop.tables(sources).replace("[[headcount]]", at_the_till + "[[headcount]]")
    tables = tables.replace("[camera.ground]", PATIENT + "[camera.ground]")
    tables += '[[headcount.alert]]\nname = "open"\noccupancy_above = 0\n'
    with Served(tmp_path, "[evidence]\n" + tables, model=shop.write_model(tmp_path)) as daemon:
        daemon.ready()
        daemon.post("/api/headcount", json={"headcount": "inside", "value": 0})
        for place, seen_by, spot in ("inside", "left", (1.5, 1.0)), ("shop", "right", (8.0, 1.0)):
            alert = first_alert(daemon, place=place)
            assert alert["seen_by"] == seen_by
            ((_, image),) = frames_of(daemon.get(f"/api/picture?event={alert['event']}").content)
            # The shopper's shirt is blue, and another's red, so only near the spot is the mark looked for.
            x, y = shop.fractions(seen_by, [spot])[0]
            image[:, np.abs(np.linspace(0, 1, image.shape[1]) - x) > 0.15] = 0
            left, _, right, bottom = marked_box(image)
            assert np.allclose([(left + right) / 2, bottom], [x, y], atol=0.08)
