import onnx
import pytest

from edge_mot.cli.main import main
from edge_mot.config import load_site
from edge_mot.core.errors import EdgeMotError
from edge_mot.daemon.deployment import prepare_deployment
from tests.daemon.running import Mosquitto, camera, write_parade
from tests.inference import toys
from tests.rtsp import free_port

GOOD = """\
state_dir = "state"
[detector]
model = "yolox-nano"
classes = ["person", "vehicle"]
[groups]
vehicle = ["car", "truck"]
[http]
listen = "127.0.0.1:8470"
[mqtt]
url = "mqtt://127.0.0.1:1883"
[[camera]]
name = "gate"
source = "rtsp://admin:hunter2@127.0.0.1/stream"
budget_ms = 33
[[camera.line]]
name = "door"
points = [[0.5, 0.0], [0.5, 1.0]]
[[camera.zone]]
name = "queue"
points = [[0.1, 0.5], [0.4, 0.5], [0.4, 0.9], [0.1, 0.9]]
"""


@pytest.fixture
def write(tmp_path):
    def write(text):
        (tmp_path / "site.toml").write_bytes(text.encode())
        return tmp_path / "site.toml"

    return write


def test_a_good_file(write, tmp_path, capsys):
    config = load_site(write(GOOD))
    assert config.state_dir == tmp_path / "state"
    assert config.classes(config.camera[0]) == ["car", "truck", "person"]
    door = config.shapes(config.camera[0])[0]
    assert [door.label(0, "person"), door.label(7, "Truck")] == ["person", "vehicle"]
    assert main(["check", str(tmp_path / "site.toml")]) == 0
    assert "counts line door, zone queue" in capsys.readouterr().out


def test_a_file_as_people_save_and_type_it(write):
    typed = (
        GOOD.replace('["person", "vehicle"]', '"person, vehicle"').replace("0.0]", "0]").replace("\n", "\r\n")
    )
    assert load_site(write("\ufeff" + typed)) == load_site(write(GOOD))


def test_a_name_may_be_in_any_script(write):
    name = "دروازه\u200cها\xa01"
    assert load_site(write(GOOD.replace("gate", name))).camera[0].name == name


def test_a_camera_is_chosen_by_name_or_source(write):
    config = load_site(write(camera("a", "a.mp4") + camera("b", "b.mp4")))
    assert config.choose_camera("a", "b.mp4").name == "a"
    assert config.choose_camera(None, "b.mp4").name == "b"
    with pytest.raises(EdgeMotError, match=r"--camera, .*: a, b"):
        config.choose_camera(None, "c.mp4")
    with pytest.raises(EdgeMotError, match=r"no camera 'zz' in the config; its cameras are: a, b"):
        config.choose_camera("zz")


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('name = "queue"', 'name = "queue"\nfps = 5', "fps: unknown key; it belongs under [[camera]], above"),
        ('state_dir = "state"', "high_score = 0.5", "high_score: unknown key; it belongs under [tracker]"),
        ("budget_ms = 33", "ignore = [[0, 0], [1, 0], [1, 1]]", "ignore: it is a list of polygons"),
        (
            "budget_ms = 33",
            "crop = [0, 0, 0.45, 1]",
            "line[door].points: it lies wholly outside the camera's crop",
        ),
        (
            "budget_ms = 33",
            "ignore = [[[0, 0], [0.45, 0], [0.45, 1], [0, 1]]]",
            "zone[queue].points: it lies wholly in what",
        ),
        ("rtsp://", "rstp://", "camera[gate].source: the URL's scheme is unknown"),
        ("budget_ms", "budget", "camera[gate].budget: unknown key; did you mean budget_ms?"),
        ("source =", "Source =", "camera[gate].Source: unknown key; did you mean source?"),
        ("[groups]", 'timezone = "UTC"\n[groups]', "detector.timezone: unknown key; move it to the top"),
        ('state_dir = "state"', 'timezone = "Paris"', "timezone: unknown time zone"),
        ('state_dir = "state"', "format = 2", "format: this edge-mot reads format 1, not 2"),
        ("[[camera.zone]]", "[[zone]]", "zone: unknown key; write [[camera.zone]]"),
        ("[[camera.line]]", "[camera.line]", "camera[gate].line: write [[camera.line]], in double brackets"),
        ("[0.5, 1.0]", "[320, 360]", "camera[gate].line[door].points: [320, 360] is outside the frame"),
        ("[0.5, 1.0]", "[0.5, 0.0]", "line[door].points: a line needs from two"),
        ("[0.5, 1.0]", "[0,5, 1,0]", "line[door].points: write a list of [x, y] pairs"),
        ("[0.4, 0.5], [0.4, 0.9]", "[0.4, 0.9], [0.4, 0.5]", "zone[queue].points: the polygon's edges cross"),
        ('name = "door"', "", "camera[gate].line[1].name: it is missing"),
        (
            'name = "door"',
            'name = "door"\nclasses = ["dog"]',
            "does not track 'dog'; add it to detector.classes",
        ),
        ("budget_ms = 33", "budget_ms = 0.033", "budget_ms: it must be greater than or equal to 1"),
        ("budget_ms = 33", "budget_ms = true", "budget_ms: it must be a valid number"),
        ("budget_ms = 33", "crop = [0.8, 0, 0.2, 1]", "crop: write [left, top, right, bottom]"),
        ("budget_ms = 33", '[[camera]]\nname = "gate"', "camera[gate].name: it is used twice"),
        ('"truck"', '"truk"', "groups.vehicle: unknown class 'truk': did you mean 'truck'?"),
        ("yolox-nano", "yolox-huge", "detector.model: unknown model"),
        ("[groups]", 'cues = "smell"\n[groups]', "detector.cues: there is no cue 'smell'"),
        ("[groups]", "[tracker]\nhigh_score = 50\n[groups]", "tracker: high_score is 50"),
        ("127.0.0.1:8470", "0.0.0.0:8470", "http.token: listening on 0.0.0.0 would show the cameras"),
        ("mqtt://", "http://me:hunter2@", "mqtt.url: write it like mqtt://broker:1883"),
        ("[groups]", "[tracker]\nhigh = 1\n[groups]", "tracker: there is no setting 'high'"),
        ("[groups]", 'reid = "~models/a.onnx"\n[groups]', "detector.reid: there is no file"),
        ("rtsp://admin:hunter2@127.0.0.1", "~videos", "camera[gate].source: there is no file"),
        ("rtsp://", "", "camera[gate].source: there is no such file"),
        ("hunter2", "${NO_SUCH_SECRET}", "camera[gate].source: ${NO_SUCH_SECRET} is not set"),
    ],
)
def test_check_names_the_key_and_the_fix(write, capsys, old, new, message):
    assert main(["check", str(write(GOOD.replace(old, new)))]) == 1
    said = capsys.readouterr().err
    assert message in said
    assert "hunter2" not in said


def test_check_lists_every_mistake(write, capsys):
    main(["check", str(write(GOOD.replace("budget_ms", "budget").replace("listen", "port")))])
    assert len(capsys.readouterr().err.splitlines()) == 2


def test_check_probes_the_cameras(write, tmp_path, capsys):
    write_parade(tmp_path / "parade.mp4")
    tables = camera("up", "parade.mp4") + camera("down", f"rtsp://me:hunter2@127.0.0.1:{free_port()}/")
    assert main(["check", "--probe", str(write('detector.model = "motion"\n' + tables))]) == 1
    out, err = capsys.readouterr()
    assert "camera up: 320x180 at 15 fps" in out
    assert "camera[down].source" in err and "hunter2" not in err


def test_secrets_come_from_the_environment_or_a_credential(write, tmp_path, monkeypatch):
    (tmp_path / "BROKER").write_text("s3/cret\n")
    monkeypatch.setenv("CREDENTIALS_DIRECTORY", str(tmp_path))
    monkeypatch.setenv("GATE", "p@ss#%41/")
    plan = prepare_deployment(
        write(GOOD.replace("hunter2", "${GATE}").replace("mqtt://", "mqtt://me:${BROKER}@"))
    )
    assert plan.sources == {"gate": "rtsp://admin:p%40ss%23%2541%2F@127.0.0.1/stream"}
    assert (plan.broker.username, plan.broker.password) == ("me", "s3/cret")


def test_new_weights_beside_an_unchanged_reid_file_are_a_new_model(write, tmp_path):
    def plan(gain):
        (tmp_path / "weights").unlink(missing_ok=True)
        model = onnx.load(toys.yolox(tmp_path / "a.onnx", gain=gain))
        apart = {"save_as_external_data": True, "location": "weights", "size_threshold": 0}
        onnx.save(model, tmp_path / "a.onnx", **apart)
        return prepare_deployment(write(GOOD.replace("[groups]", 'reid = "a.onnx"\n[groups]')))

    assert plan(1.0).models == plan(1.0).models != plan(2.0).models


def test_a_shape_that_is_partly_seen_or_above_open_ground_is_fine(write):
    assert load_site(write(GOOD.replace("budget_ms = 33", "crop = [0.3, 0.6, 0.6, 1]")))
    ignoring = 'anchor = "top"\nignore = [[[0, 0], [0.45, 0], [0.45, 0.92], [0, 0.92]]]'
    assert load_site(write(GOOD.replace("budget_ms = 33", ignoring)))


def test_a_secret_without_braces_gets_a_hint(write, capsys):
    assert main(["check", str(write(GOOD.replace("hunter2", "$hunter2")))]) == 0
    said = capsys.readouterr().err
    assert "${NAME}" in said and "hunter2" not in said


def test_check_probes_the_broker(write, tmp_path, capsys):
    tables = 'detector.model = "motion"\n' + camera("up", write_parade(tmp_path / "parade.mp4"))
    with Mosquitto(tmp_path, "allow_anonymous false") as broker:
        for port, status, words in (
            (broker.port, 0, "broker: connected"),
            (broker.other_port, 1, "mqtt: the broker refuses"),
            (free_port(), 1, "mqtt: cannot connect"),
        ):
            path = write(f'{tables}[mqtt]\nurl = "mqtt://127.0.0.1:{port}"')
            assert main(["check", "--probe", str(path)]) == status
            assert words in "".join(capsys.readouterr())
