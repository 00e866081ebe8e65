"""`edge-mot service`."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Option

from edge_mot.cli.serve import DEFAULT_CONFIG, ConfigFile
from edge_mot.cli.terminal import say
from edge_mot.core.errors import EdgeMotError


def service(
    path: ConfigFile = DEFAULT_CONFIG,
    install: Annotated[
        bool, Option("--install", help="Make the user, and write and enable the unit.")
    ] = False,
    backend: Annotated[
        Literal["tensorrt", "onnxruntime"] | None,
        Option(case_sensitive=False, help="The back end to pin. Default: the one that would run here now."),
    ] = None,
    root: Annotated[
        Path, Option(metavar="FOLDER", help="Install into a system image at this folder.")
    ] = Path("/"),
) -> None:
    """Print or install a systemd unit that serves a config with this installation."""
    from edge_mot.config.site import Config, load_config
    from edge_mot.daemon import unit
    from edge_mot.inference.engines.backends import choose_backend

    # The unit may be looked at before the config is written.
    config = Config() if path == DEFAULT_CONFIG and not install and not path.exists() else load_config(path)
    pinned = config.detector.backend or backend or choose_backend(None)
    text, root = unit.make_unit(config, path, pinned), root.resolve()
    if install:
        unit.add_user(root)
    for obstacle in unit.obstacles(config, path, root):
        if install and root == Path("/"):
            raise EdgeMotError(obstacle)
        say(f"warning: {obstacle}")
    if install:
        print(f"Installed {unit.install_unit(text, root)}, pinned to {pinned}.")
        print("It starts at boot, or now with: sudo systemctl restart edge-mot")
    else:
        print(text, end="")
