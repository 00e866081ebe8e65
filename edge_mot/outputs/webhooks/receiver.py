"""A webhook's receiver: where it is, and how one event is posted to it."""

import hashlib
import hmac
import json
import re
import ssl
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import requests

from edge_mot.config.schema import WebhookConfig
from edge_mot.config.secrets import reveal
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import escape_password

SIGNATURE = "X-Edge-Mot-Signature"
_TIMEOUT_SECONDS = 10
_LONGEST_ANSWER = 65_536


@dataclass(frozen=True)
class Receiver:
    """A `[[webhook]]` table, with its secrets filled in."""

    name: str
    """The table's name, or its number. The URL is never shown, since its path is often the secret."""
    cursor: str
    """The name under which the state keeps the last event that it has taken."""
    kinds: tuple[str, ...]
    url: str = field(repr=False)
    headers: Mapping[str, str] = field(repr=False)
    secret: str | None = field(repr=False)
    ca_file: Path | None

    @classmethod
    def from_table(cls, table: WebhookConfig, number: int) -> "Receiver":
        """Raises EdgeMotError, whose message starts with the key at fault."""
        name = table.name or str(number)
        url, key = escape_password(reveal(table.url, url=True).strip()), f"webhook[{name}]"
        try:
            if urlsplit(url).scheme not in ("http", "https"):
                raise ValueError
            requests.Request("POST", url).prepare()
            (urlsplit(url).hostname or "").encode("idna")
        except ValueError:
            raise EdgeMotError(f"{key}.url: write it like https://example.org/hook") from None
        headers = {header: reveal(value).strip() for header, value in table.headers.items()}
        for header, value in headers.items():
            if not re.fullmatch("[ -~]*", value):
                raise EdgeMotError(f"{key}.headers.{header}: give ASCII text, on one line")
        if table.ca_file:
            try:
                ssl.create_default_context(cafile=table.ca_file)
            except OSError as error:
                raise EdgeMotError(
                    f"{key}.ca_file: cannot load it ({error.strerror}); give a readable PEM file"
                ) from None
        keys = url, table.kinds, table.headers, table.secret
        identity = table.name or hashlib.sha256(repr(keys).encode()).hexdigest()[:16]
        secret, ca_file = table.secret and reveal(table.secret), table.ca_file
        return cls(name, f"webhook {identity}", tuple(table.kinds), url, headers, secret, ca_file)

    def post(self, session: requests.Session, event: Mapping[str, Any]) -> str | None:
        """Returns None if the receiver has taken the event, and else why it has not."""
        body, headers = json.dumps(event).encode(), {"Content-Type": "application/json", **self.headers}
        if self.secret:
            headers[SIGNATURE] = "sha256=" + hmac.new(self.secret.encode(), body, "sha256").hexdigest()
        try:
            # A redirect would lose the body, and take the headers' secrets elsewhere.
            with session.post(
                self.url,
                body,
                headers=headers,
                timeout=_TIMEOUT_SECONDS,
                verify=str(self.ca_file) if self.ca_file else True,
                allow_redirects=False,
                stream=True,
            ) as answer:
                _drain(answer)
        except requests.exceptions.SSLError:
            return "TLS failed; check that it speaks https, and give ca_file if its certificate is your own"
        except requests.Timeout:
            return f"it did not answer within {_TIMEOUT_SECONDS} s"
        except OSError:
            return "it cannot be reached, or hung up; check its host and port"
        except ValueError:  # The library reads where a redirect leads, even if it does not follow it.
            return "it redirects, and to no valid URL"
        if answer.is_redirect:
            return f"it redirects ({answer.status_code}); give the URL that it redirects to"
        return None if 200 <= answer.status_code < 300 else f"it answers with the status {answer.status_code}"


def _drain(answer: requests.Response) -> None:
    """Read a body that says where it ends, so that the connection can be used again."""
    if "Content-Length" in answer.headers or "Transfer-Encoding" in answer.headers:
        with suppress(OSError):
            next(answer.iter_content(_LONGEST_ANSWER), None)
