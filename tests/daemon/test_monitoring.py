"""The fleet's alert rules and dashboard, against Prometheus itself."""

import json
import re
import socket
import subprocess
import textwrap
from contextlib import contextmanager, suppress
from pathlib import Path

import requests

from tests.analytics.test_speeds import FLAT
from tests.daemon.running import LINE, ZONE, Mosquitto, Served, camera, write_parade
from tests.rtsp import free_port, program, wait_for

ROOT = Path(__file__).resolve().parents[2]
RULES, CASES = ROOT / "monitoring/alerts.yml", Path(__file__).with_name("alerts_test.yml")
TOKEN, READ_TOKEN = "the-first-token", "the-read-token"
EVERYTHING = """
[[camera.alert]]
name = "busy"
zone = "queue"
occupancy_above = 5

[[area]]
name = "yard"
cameras = ["gate"]

[[headcount]]
name = "inside"
doors = ["gate/door"]
"""


def test_each_rule_fires_for_its_fault_and_for_nothing_less():
    done = subprocess.run([program("promtool"), "test", "rules", CASES], capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    assert [
        name for name in re.findall(r"alert: (\w+)", RULES.read_text()) if name not in CASES.read_text()
    ] == []


@contextmanager
def prometheus(folder, target):
    """A server with the manual's config. Gives a function that asks its API."""
    manual = re.search(r"(?s)```yaml\n(.*?) *```", (ROOT / "docs/fleet.md").read_text())[1]
    config, found = re.subn(r"targets: .*", f'targets: ["{target}"]', textwrap.dedent(manual))
    assert found == 1
    config = config.replace("/etc/prometheus/edge-mot-alerts.yml", str(RULES)).replace(
        "/etc/prometheus", str(folder)
    )
    (folder / "prometheus.yml").write_text(
        config + "global: {scrape_interval: 1s, evaluation_interval: 1s}\n"
    )
    (folder / "edge-mot-token").write_text(f"{READ_TOKEN}\n")
    address, session = f"127.0.0.1:{free_port()}", requests.Session()
    session.trust_env = False

    def ask(path, **parameters):
        answer = session.get(f"http://{address}/api/v1/{path}", params=parameters, timeout=30).json()
        assert answer["status"] == "success", (parameters, answer)
        return answer["data"]

    def is_ready():
        with suppress(requests.ConnectionError):
            return session.get(f"http://{address}/-/ready", timeout=30).ok

    options = [f"--web.listen-address={address}", "--storage.tsdb.path=data", "--config.file=prometheus.yml"]
    with subprocess.Popen([program("prometheus"), *options, "--log.level=error"], cwd=folder) as server:
        try:
            wait_for(is_ready)
            yield ask
        finally:
            server.kill()


def as_grafana_sends(query):
    return query.replace("$box", ".*").replace("$camera", ".*").replace("$__rate_interval", "1m")


def test_every_query_finds_what_a_daemon_publishes(tmp_path):
    dashboard = json.loads((ROOT / "monitoring/dashboard.json").read_text())
    with socket.socket() as closed, Mosquitto(tmp_path) as broker:
        closed.bind(("127.0.0.1", 0))  # It refuses connections, as a camera that is down does.
        nowhere = "127.0.0.1:{1}".format(*closed.getsockname())
        tables = f'{broker.table}[[webhook]]\nurl = "http://{nowhere}/"\n' + camera(
            "back", f"rtsp://{nowhere}/"
        )
        tables += camera("gate", write_parade(tmp_path / "p.mp4", laps=60), FLAT + LINE + ZONE + EVERYTHING)
        with (
            Served(tmp_path, tables, http=f'token = "{TOKEN}"\nread_token = "{READ_TOKEN}"') as daemon,
            prometheus(tmp_path, f"127.0.0.1:{daemon.port}") as ask,
        ):

            def labels_of(query):
                return {
                    name for row in ask("query", query=query)["result"] for name in (*row["metric"], "any")
                }

            # Each panel's query has rows, with the labels that its legend or its columns name.
            wanted = {}
            for panel in dashboard["panels"]:
                steps = panel.get("transformations", ())
                columns = {name for step in steps for name in step["options"]["include"]["names"]} - {
                    "backend"
                }
                for target in panel.get("targets", ()):
                    legend = re.findall(r"{{(\w+)}}", target.get("legendFormat", ""))
                    wanted[as_grafana_sends(target["expr"])] = {"any", *columns, *legend}
            for variable in dashboard["templating"]["list"][1:]:
                series, label = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"]).groups()
                wanted[as_grafana_sends(series)] = {label}
            # So has each series that a rule reads, with the labels that its summary names.
            rules = wait_for(lambda: ask("rules")["groups"])[0]["rules"]
            for rule in rules:
                summary = set(re.findall(r"\$labels\.(\w+)", rule["annotations"]["summary"]))
                for series in re.findall(r'\b(?:edge_mot_\w+|\w+{job="[^"]*"})', rule["query"]):
                    wanted[series] = wanted.get(series, {"any"}) | summary
            assert len(wanted) > 40

            def unmet():
                return [query for query, labels in wanted.items() if not labels <= labels_of(query)]

            with suppress(AssertionError):
                wait_for(lambda: labels_of("rate(edge_mot_latency_seconds_count[1m]) > 0") and not unmet())
            assert unmet() == []
            rules = ask("rules")["groups"][0]["rules"]
            assert {rule["health"] for rule in rules} == {"ok"}
            waiting = {
                (rule["name"], alert["labels"].get("camera")) for rule in rules for alert in rule["alerts"]
            }
            assert ("EdgeMotCameraUntracked", "back") in waiting and ("EdgeMotBoxDown", None) not in waiting
