"""An MQTT broker: where it is, and how to log in."""

import re
import ssl
import time
import uuid
from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from paho.mqtt import client as paho
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from edge_mot.config.schema import MqttConfig
from edge_mot.config.secrets import expand_name, reveal
from edge_mot.core.errors import EdgeMotError
from edge_mot.core.url import escape_password

_PROBE_SECONDS = 10


@dataclass(frozen=True)
class Broker:
    """Where and how to connect, with the secrets filled in."""

    table: MqttConfig = field(repr=False)
    device: str
    host: str
    port: int
    username: str | None
    password: str | None = field(repr=False)
    tls: ssl.SSLContext | None = field(compare=False)
    certificates: tuple[bytes, ...] = field(repr=False)
    """What the TLS files hold, so that a reload notices one that has been renewed."""

    @classmethod
    def from_table(cls, table: MqttConfig, device: str) -> "Broker":
        """Raises EdgeMotError, whose message starts with the key at fault."""
        try:
            url = urlsplit(escape_password(reveal(table.url, url=True).strip()))
            if url.scheme not in ("mqtt", "mqtts") or not url.hostname or url.path.strip("/"):
                raise ValueError
            port = url.port or (8883 if url.scheme == "mqtts" else 1883)
            url.hostname.encode("idna")
        except ValueError:
            raise EdgeMotError(
                "mqtt.url: write it like mqtt://broker:1883, or mqtts://broker:8883 for TLS"
            ) from None
        table = table.model_copy(update={"prefix": expand_name(table.prefix)})
        for key in ("prefix", "discovery_prefix"):
            if re.search(r"[+#]|^[$/]|/$", getattr(table, key)):
                raise EdgeMotError(
                    f'mqtt.{key}: write a plain topic with no wildcard, such as "site/edge-mot"'
                )
        username = reveal(table.username) if table.username else url.username and unquote(url.username)
        password = reveal(table.password) if table.password else url.password and unquote(url.password)
        if password and not username:
            raise EdgeMotError("mqtt.username: a password needs a user name; add one")
        if url.scheme == "mqtt" and (table.ca_file or table.cert_file or table.key_file):
            raise EdgeMotError("mqtt.url: certificates are given, but it is not TLS; write mqtts://")
        tls = _tls(table) if url.scheme == "mqtts" else None
        files = tuple(file.read_bytes() for file in (table.ca_file, table.cert_file) if file)
        return cls(table, device, url.hostname, port, username, password, tls, files)

    def topic(self, *levels: str) -> str:
        """Under the device's own. In each level, what MQTT would read as structure is percent-encoded."""
        names = (
            re.sub(r"[/+#%$]", lambda match: quote(match[0], safe=""), name)
            for name in (self.device, *levels)
        )
        return "/".join([self.table.prefix, *names])

    def client(self, name: str) -> paho.Client:
        protocol = paho.MQTTv5 if self.table.protocol == "5" else paho.MQTTv311
        client = paho.Client(CallbackAPIVersion.VERSION2, name, protocol=protocol, reconnect_on_failure=False)
        if self.username:
            client.username_pw_set(self.username, self.password)
        if self.tls:
            client.tls_set_context(self.tls)
        return client

    def probe(self) -> tuple[bool, str]:
        """Whether it lets us in, and what happened. It publishes nothing, and displaces no daemon."""
        client, where = self.client(f"edgemot{uuid.uuid4().hex[:16]}"), f"{self.host}, port {self.port}"
        answers: list[ReasonCode] = []
        client.on_connect = lambda _client, _data, _flags, reason, _properties: answers.append(reason)
        try:
            client.connect(self.host, self.port, keepalive=_PROBE_SECONDS)
            until = time.monotonic() + _PROBE_SECONDS
            while not answers and time.monotonic() < until and client.loop(0.2) == paho.MQTT_ERR_SUCCESS:
                pass
            client.disconnect()
        except OSError as error:
            return False, f"cannot connect to {where} ({error})"
        if not answers:
            return False, f"no MQTT answer from {where}; check the port and TLS"
        if answers[0].is_failure:
            return False, f"the broker refuses the connection ({answers[0]})"
        return True, f"connected to {where}"


def _tls(table: MqttConfig) -> ssl.SSLContext:
    if table.key_file and not table.cert_file:
        raise EdgeMotError("mqtt.cert_file: key_file needs its certificate; add it")
    key = "ca_file"
    try:
        context = ssl.create_default_context(cafile=table.ca_file)
        key = "cert_file"
        if table.cert_file:
            context.load_cert_chain(table.cert_file, table.key_file, password="")
    except OSError as error:
        raise EdgeMotError(
            f"mqtt.{key}: cannot load it ({error.strerror}); give a readable PEM file"
        ) from None
    return context
