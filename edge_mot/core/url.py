"""Camera URLs, whose passwords people type as they are, and which must reach no message."""

import ipaddress
import re
from urllib.parse import quote

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]*://"


def is_url(text: str) -> bool:
    return re.match(_SCHEME, text) is not None


def escape_password(url: str) -> str:
    """The URL with its user name and password percent-encoded, as FFmpeg needs them."""
    scheme, login, rest = _split(url)
    if not login:
        return scheme + rest
    login = re.sub(r"%(?![0-9A-Fa-f]{2})", "%25", login)
    return f"{scheme}{quote(login, safe=':%')}@{rest}"


def public_name(url: str) -> str:
    """The URL without its login, and without parameters, where many cameras take the password."""
    scheme, _, rest = _split(url)
    host = rest.partition("/")[0]
    if "@" in rest or not re.fullmatch(r"([\w.-]*|\[[^\]]*\])(:\d+)?(\?.*)?", host):
        return f"{scheme}…"  # Where the password ends is not certain.
    return scheme + re.sub(r"(/[^/?#]*[=&;]|[?#]).*", "/…", rest, flags=re.DOTALL)


def hide_passwords(message: str) -> str:
    """A message in which anything like a URL or a `user:password@host` is made public."""
    message = re.sub(_SCHEME + r"[^\s/]*:[^/@]* [^/@]*@", lambda url: url[0].replace(" ", ""), message)
    message = re.sub(_SCHEME + r"\S*[^\s:,.;)'\"]", lambda url: public_name(url[0]), message)
    return re.sub(r"(?<![^\s('\"])[\w.:/-]*:\S*@", "…@", message)


def _split(url: str) -> tuple[str, str, str]:
    """The scheme with its slashes, the login without its `@`, and the rest."""
    scheme, _, rest = url.partition("://")
    authority = rest.partition("/")[0]
    if re.fullmatch(r"[^:@?]*(:\d+)?(\?.*)?|\[[^@]*", authority):
        return f"{scheme.lower()}://", "", rest
    # With no @ before the first slash, and no port after the colon, the password holds a slash.
    login = (authority if "@" in authority else rest).rpartition("@")[0]
    return f"{scheme.lower()}://", login, rest[len(login) :].removeprefix("@")


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
