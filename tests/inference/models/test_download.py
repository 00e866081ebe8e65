"""Downloads, from a server on loopback."""

import hashlib
import http.server
import threading

import pytest

from edge_mot.core.errors import EdgeMotError
from edge_mot.inference import open_detector
from edge_mot.inference.models.loading import load_model
from edge_mot.inference.models.recipe import built_in_recipes, read_recipe
from tests.inference import real, toys


@pytest.fixture
def server(tmp_path, monkeypatch):
    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            moved = self.path == "/toy.onnx"  # As a release's file is.
            self.send_response(302 if moved else server.status)
            self.send_header("Location", "/blob")
            self.send_header("Content-Length", "0" if moved else str(len(server.model)))
            self.end_headers()
            self.wfile.write(b"" if moved else server.body)

        def log_message(self, *arguments):
            pass

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with http.server.HTTPServer(("127.0.0.1", 0), Handler) as server:
        server.model = server.body = toys.yolox(tmp_path / "original.onnx").read_bytes()
        server.status, server.requests = 200, 0
        server.url = f"http://127.0.0.1:{server.server_port}/toy.onnx"
        digest = hashlib.sha256(server.model).hexdigest()
        server.recipe = toys.recipe(tmp_path / "toy.onnx", url=f'"{server.url}"', sha256=f'"{digest}"')
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def test_a_model_is_downloaded_once_and_again_if_damaged(server, cache):
    path = cache / "models" / "toy.onnx"
    for _ in range(2):
        assert load_model(server.recipe).files[1] == path
    assert (server.requests, path.read_bytes()) == (2, server.model)
    path.write_bytes(server.model[:50])
    load_model(server.recipe)
    assert (server.requests, path.read_bytes()) == (4, server.model)


def test_a_model_in_the_debian_package_is_not_downloaded(server, tmp_path, monkeypatch):
    monkeypatch.setattr("edge_mot.inference.models.download._PACKAGED", folder := tmp_path / "packaged")
    folder.mkdir()
    (folder / "toy.onnx").write_bytes(server.model)
    assert (load_model(server.recipe).files[1], server.requests) == (folder / "toy.onnx", 0)


@pytest.mark.parametrize("terminal", [True, False])
def test_the_progress_bar_shows_on_a_terminal(server, monkeypatch, capsys, terminal):
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setattr("rich.console.Console.is_terminal", terminal)
    load_model(server.recipe)
    assert ("Downloading" in capsys.readouterr().err) == terminal


@pytest.mark.parametrize("fault", ["no network", "404", "cut short", "another file"])
def test_a_failure_names_the_url_and_the_folder_where_the_file_then_works(server, cache, fault):
    if fault == "no network":
        server.shutdown()
        server.server_close()
    server.status = 404 if fault == "404" else 200
    server.body = server.model[:50] if fault == "cut short" else server.model[::-1]
    with pytest.raises(EdgeMotError) as failure:
        load_model(server.recipe)
    message = str(failure.value)
    assert server.url in message and str(cache / "models") in message and "\n" not in message
    assert list((cache / "models").iterdir()) == []
    (cache / "models" / "toy.onnx").write_bytes(server.model)
    assert load_model(server.recipe).recipe.layout == "yolox"


def test_a_cache_that_cannot_be_made(server, cache):
    cache.write_text("a file")
    with pytest.raises(EdgeMotError, match="EDGE_MOT_CACHE"):
        load_model(server.recipe)


def test_the_built_in_recipes_pin_the_makers_files(shared):
    published = (shared / "models" / "README.md").read_text()
    recipes = {name: read_recipe(path) for name, path in built_in_recipes().items()}
    assert set(recipes) == {"yolox-nano", "yolox-tiny", "yolox-s", "yolox-m"}
    for name, recipe in recipes.items():
        assert recipe.file == f"{name.replace('-', '_')}.onnx"
        assert recipe.url.replace(recipe.file, "<file>") in published
        assert any(recipe.file in line and recipe.sha256 in line for line in published.splitlines())


def test_a_built_in_recipe_runs_the_file_that_it_fetches(shared, monkeypatch):
    monkeypatch.setattr(
        "edge_mot.inference.models.download.fetch", lambda *_: shared / "models" / "yolox_nano.onnx"
    )
    (frame,) = real.frames(shared, real.PETS09, 1)
    with open_detector("YOLOX_Nano", frame_size=frame.size) as detector:
        assert (toys.detect(detector, frame, [0]).rows[:, 4] > 0.6).sum() == 3
