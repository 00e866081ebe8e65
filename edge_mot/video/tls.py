"""Whether a camera's certificate is to be trusted, and if not, why."""

import re
import socket
import ssl
from contextlib import suppress
from os import PathLike
from pathlib import Path
from urllib.parse import urlsplit

from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import escape_password, is_url, public_name

SCHEMES = {"rtsps": ("rtsp", 322), "https": ("http", 443), "rtmps": ("rtmp", 443)}
"""The protocol that runs inside the TLS, and the usual port."""
_DEBIAN_AUTHORITIES = Path("/etc/ssl/certs/ca-certificates.crt")
_NOT_TLS = ("WRONG_VERSION_NUMBER", "RECORD_LAYER_FAILURE", "UNKNOWN_PROTOCOL")
_LARGEST_FILE = 1 << 22
_PEM = re.compile(rb"-----BEGIN CERTIFICATE-----[\w\s+/=]+-----END CERTIFICATE-----")


class DistrustError(EdgeMotError):
    """A server's certificate is refused."""

    def __init__(self, name: str, cause: str) -> None:
        super().__init__(f"cannot open {name}: {cause}")
        self.cause = cause


class NoTlsError(EdgeMotError):
    """A server takes a connection, but not a TLS handshake."""

    def __init__(self, name: str, scheme: str) -> None:
        self.cause = (
            f"it does not answer in TLS, so this is probably a plain port: use {SCHEMES[scheme][0]}://, "
            f"or give the camera's TLS port (usually {SCHEMES[scheme][1]})"
        )
        super().__init__(f"cannot open {name}: {self.cause}")


def why_not_plain(url: str, timeout: float) -> str | None:
    """The fix, if a URL with no TLS names a port that speaks it. Nothing but a handshake is sent."""
    scheme, _, rest = url.partition(":")
    with suppress(OSError, UnicodeError, EdgeMotError):
        if (secure := f"{scheme.lower()}s") in SCHEMES and (
            peer := Peer(f"{secure}:{rest}", timeout)
        ).url.port:
            peer._shake_hands(_any_certificate()).close()
            return f"this port speaks TLS: use {secure}://, or give the camera's plain port"
    return None


def uses_tls(text: str) -> bool:
    return is_url(text) and text.partition(":")[0].lower() in SCHEMES


def system_authorities() -> str:
    """Their file. The FFmpeg in PyAV's wheels looks only where Red Hat keeps it."""
    from requests.utils import DEFAULT_CA_BUNDLE_PATH

    usual = _DEBIAN_AUTHORITIES if _DEBIAN_AUTHORITIES.exists() else DEFAULT_CA_BUNDLE_PATH
    return ssl.get_default_verify_paths().cafile or str(usual)


def read_certificates(path: str | PathLike[str]) -> list[bytes]:
    """Those in a PEM or DER file, as DER."""
    try:
        with Path(path).open("rb") as file:
            data = file.read(_LARGEST_FILE)
    except OSError as error:
        raise EdgeMotError(f"cannot read {path}: {error.strerror}") from None
    try:
        certificates = [ssl.PEM_cert_to_DER_cert(text.decode()) for text in _PEM.findall(data)] or [data]
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_verify_locations(cadata=b"".join(certificates))
    except (ValueError, ssl.SSLError):
        raise EdgeMotError(f"{path} holds no certificate; give a PEM file (BEGIN CERTIFICATE)") from None
    return certificates


class Peer:
    """The server that a TLS URL names."""

    def __init__(self, url: str, timeout: float) -> None:
        self.name, self._timeout = public_name(url), timeout
        try:
            self.url = urlsplit(escape_password(url))
            self._address = (self.url.hostname or "", self.url.port or SCHEMES[self.url.scheme][1])
        except ValueError:
            raise EdgeMotError(f"cannot open {self.name}: its host or port is not valid") from None

    def connect(self, ca_file: str | PathLike[str] | None) -> ssl.SSLSocket:
        """A connection to a server whose certificate is in the file, or was issued to it by one that is.

        One that is in the file is trusted whatever its name and dates: a camera's seldom has the address
        that the camera is reached at, and often dates from a clock that was never set. With no
        file, the system's authorities must vouch for it.
        """
        certificates = read_certificates(system_authorities() if ca_file is None else ca_file)
        try:
            if ca_file is not None:
                connection = self._shake_hands(_any_certificate())
                if connection.getpeercert(binary_form=True) in certificates:
                    return connection
                connection.close()
            return self._shake_hands(_issued_by(certificates))
        except ssl.SSLCertVerificationError as error:
            raise DistrustError(self.name, self._why_not(error, ca_file)) from None
        except (OSError, UnicodeError) as error:
            cause = getattr(error, "strerror", None) or error
            raise EdgeMotError(f"cannot open {self.name}: {cause}") from None

    def distrust(self) -> str | None:
        """Why the server has no TLS that the system trusts, with the fix. FFmpeg does not say."""
        try:
            self.connect(None).close()
        except EdgeMotError as error:
            return error.cause if isinstance(error, DistrustError | NoTlsError) else None
        return None

    def _why_not(self, error: ssl.SSLCertVerificationError, ca_file: str | PathLike[str] | None) -> str:
        if ca_file is None:
            return (
                f"its TLS certificate is not trusted ({_cause(error)}). To trust this camera, "
                f"{self._how_to_save()}, and give --ca-file camera.pem, or ca_file under its [[camera]]"
            )
        return (
            f"its TLS certificate is not in {ca_file}, nor vouched for by one that is ({_cause(error)}). "
            f"If the camera has a new one, {self._how_to_save()}"
        )

    def _shake_hands(self, context: ssl.SSLContext) -> ssl.SSLSocket:
        with socket.create_connection(self._address, self._timeout) as plain:
            try:
                return context.wrap_socket(plain, server_hostname=self._address[0])
            except OSError as error:
                silent = isinstance(error, TimeoutError | ConnectionError | ssl.SSLEOFError)
                if silent or getattr(error, "reason", None) in _NOT_TLS:
                    raise NoTlsError(self.name, self.url.scheme) from None
                raise

    def _how_to_save(self) -> str:
        host, port = self._address
        # Where the password's end is not certain, what looks like the host may be a part of it.
        address = (
            "HOST:PORT" if host not in self.name.lower() else f"{f'[{host}]' if ':' in host else host}:{port}"
        )
        return f"save it with `openssl s_client -connect {address} </dev/null | openssl x509 >camera.pem`"


def _any_certificate() -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT")  # Python's own list lacks the RSA key exchange of older cameras.
    return context


def _issued_by(certificates: list[bytes]) -> ssl.SSLContext:
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.set_ciphers("DEFAULT")
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    context.load_verify_locations(cadata=b"".join(certificates))
    return context


def _cause(error: ssl.SSLCertVerificationError) -> str:
    return error.verify_message.rstrip(".").replace("self signed", "self-signed")
