"""`${NAME}` in the config: a systemd credential, or an environment variable."""

import os
import re
from pathlib import Path
from urllib.parse import quote

from edge_mot.config.values import checked_name
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import hide_passwords

CREDENTIALS_DIR = Path("/etc/edge-mot/credentials")
"""Where the unit has systemd find them, and so where `check` finds them outside the unit."""

_REFERENCE = re.compile(r"\$\{([A-Za-z_][A-Za-z0-9_]*)\}")
_SHORTEST_HIDDEN = 6  # A shorter one, such as a user name, would match ordinary words.
_revealed: set[str] = set()


def conceal(message: str) -> str:
    """A message without passwords, and without any secret, wherever in a URL it was put."""
    for value in sorted(_revealed, key=len, reverse=True):
        message = message.replace(value, "…")
    return hide_passwords(message)


def secret_names(text: str) -> list[str]:
    return _REFERENCE.findall(text)


def reveal(text: str, *, url: bool = False) -> str:
    """The text with its secrets filled in. In a URL's login or parameters, they are percent-encoded."""

    def fill(match: re.Match[str]) -> str:
        value, before, after = _look_up(match[1]), text[: match.start()], text[match.end() :]
        if len(value) >= _SHORTEST_HIDDEN:
            _revealed.update((value, quote(value, safe="")))
        return quote(value, safe="") if url and "://" in before and ("@" in after or "?" in before) else value

    return _REFERENCE.sub(fill, text)


def expand_name(text: str) -> str:
    """A name with its `${NAME}`s filled in. It is published, so they are no secrets."""
    try:
        return checked_name(_REFERENCE.sub(lambda match: _look_up(match[1]), text))
    except ValueError as error:
        raise EdgeMotError(f"{text} does not stand for a name: {error}") from None


def _look_up(name: str) -> str:
    if value := os.environ.get(name):
        return value
    path = Path(os.environ.get("CREDENTIALS_DIRECTORY", CREDENTIALS_DIR)) / name
    try:
        value = path.read_text(encoding="utf-8-sig").strip("\r\n")
    except FileNotFoundError:
        pass
    except OSError as error:
        raise EdgeMotError(f"cannot read the secret {path}: {error.strerror}") from None
    except ValueError:
        raise EdgeMotError(f"the secret {path} is not UTF-8 text") from None
    if not value:
        raise EdgeMotError(
            f"${{{name}}} is not set: export it, or put it in {CREDENTIALS_DIR / name} and run "
            "edge-mot service --install again"
        )
    return value
