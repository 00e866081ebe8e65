"""`edge-mot service`."""

from pathlib import Path
from typing import Annotated

from typer import Option

from edge_mot.cli.options import Backend
from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile
from edge_mot.core.errors import EdgeMotError, say


def service(
    path: ConfigFile = DEFAULT_CONFIG,
    install: Annotated[
        bool, Option("--install", help="Make the user, and write and enable the unit.")
    ] = False,
    backend: Backend = None,
    root: Annotated[
        Path, Option(metavar="FOLDER", help="Install into a system image at this folder.")
    ] = Path("/"),
) -> None:
    """Print or install a systemd unit that serves a config with this installation, on one back end."""
    from edge_mot.config import Site, load_site
    from edge_mot.daemon import unit
    from edge_mot.inference.engines.backends import choose_backend

    root = root.resolve()
    # The package installs the unit before the config is written.
    is_unwritten = path.resolve() == unit.inside(root, DEFAULT_CONFIG).resolve() and not path.exists()
    config = Site() if is_unwritten else load_site(path)
    pinned = config.detector.backend or backend or choose_backend(None)
    if root != Path("/") and path.resolve().is_relative_to(root):  # Once the image runs, its folder is /.
        text = unit.make_unit(config, path.resolve(), pinned).replace(f"{root}/", "/")
    else:
        text = unit.make_unit(config, path, pinned)
    if install:
        unit.add_user(root)
    for obstacle in unit.obstacles(config, path, root):
        if install and root == Path("/"):
            raise EdgeMotError(obstacle)
        say(f"warning: {obstacle}")
    if install:
        if not unit.let_the_page_save(path, root):
            say(f"warning: the page cannot save to {path}: keep the config in {DEFAULT_CONFIG.parent}")
        print(f"Installed {unit.write_unit(text, root)}, pinned to {pinned}.")
        if is_unwritten:
            print(f"To enable it, write {DEFAULT_CONFIG} and run: sudo edge-mot service --install")
        else:
            unit.enable_unit(root)
            print("It starts at boot, or now with: sudo systemctl restart edge-mot")
    else:
        print(text, end="")
