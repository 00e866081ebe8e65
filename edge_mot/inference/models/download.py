"""Fetching a model from its makers, once."""

import logging
import sys
from pathlib import Path

import pooch
import requests
from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TimeRemainingColumn

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.folders import cache_folder

log = logging.getLogger(__name__)

_TIMEOUT_SECONDS = 20
_PACKAGED = Path(sys.prefix, "models")
"""Where the Debian package has its models."""


def fetch(name: str, url: str, sha256: str) -> Path:
    """The packaged or cached file of this name and hash. A missing or damaged one is downloaded."""
    folder = cache_folder("models")
    path = folder / name
    by_hand = f"fetch {url} elsewhere and put it in {folder} as {name}"
    try:
        for found in filter(Path.is_file, (_PACKAGED / name, path)):
            if pooch.file_hash(str(found)) == sha256:
                return found
            log.warning("%s is damaged, or is another file: its SHA-256 is not %s", found, sha256)
        log.info("downloading %s to %s", name, folder)
        pooch.get_logger().setLevel(logging.WARNING)  # It would say the same again.
        folder.mkdir(parents=True, exist_ok=True)
        pooch.retrieve(url, f"sha256:{sha256}", name, folder, downloader=_download)
    except requests.HTTPError as error:
        status = getattr(error.response, "status_code", "an error")
        raise EdgeMotError(f"cannot download {name} (the server answered {status}): {by_hand}") from error
    except requests.RequestException as error:
        raise EdgeMotError(f"cannot download {name} ({type(error).__name__}): {by_hand}") from error
    except OSError as error:
        raise EdgeMotError(
            f"cannot keep {name} in {folder}: {error.strerror}; set EDGE_MOT_CACHE to a writable folder"
        ) from error
    except ValueError as error:
        raise EdgeMotError(f"the download of {name} does not have the SHA-256 {sha256}: {by_hand}") from error
    return path


def _download(url: str, destination: str, _: object) -> None:
    """Pooch's downloader, with a Rich progress bar. Pooch checks the hash before the file gets its name."""
    console = Console(stderr=True)
    columns = TextColumn("Downloading"), BarColumn(), DownloadColumn(), TimeRemainingColumn()
    with (
        requests.get(url, stream=True, timeout=_TIMEOUT_SECONDS) as response,
        Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as progress,
        Path(destination).open("wb") as file,
    ):
        response.raise_for_status()
        task = progress.add_task("", total=int(response.headers.get("Content-Length", 0)) or None)
        for chunk in response.iter_content(1 << 16):
            progress.advance(task, file.write(chunk))
