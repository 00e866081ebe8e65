"""A Ray cluster on loopback that contacts nothing else. Run as a program, it is that cluster."""

import json
import os
import secrets
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil


class Cluster:
    """A head and one more node, with a core each."""

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True)
        # Without this file, the head asks the cloud's metadata address, even with statistics off.
        Path(self._home.name, "ray_bootstrap_config.yaml").write_text("{}\n")
        self.environment = os.environ | {
            "HOME": self._home.name,
            "RAY_TMPDIR": self._home.name,
            "RAY_AUTH_MODE": "token",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every part then keeps to 127.0.0.1.
        }
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
        self._process = subprocess.Popen([sys.executable, __file__], env=self.environment, **pipes)
        self.address, second = json.loads(self._process.stdout.readline())
        self.second = psutil.Process(second)
        return self

    def is_second_detecting(self):
        with suppress(psutil.Error):
            return any("_detect" in " ".join(part.cmdline()) for part in self.second.children(recursive=True))
        return False

    def __exit__(self, *exception):
        kill(psutil.Process(self._process.pid))
        self._process.communicate()
        self._home.cleanup()


def kill(process):
    for part in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            part.kill()


if __name__ == "__main__":
    from ray import cluster_utils

    cluster = cluster_utils.Cluster()
    for _ in range(2):
        node = cluster.add_node(
            num_cpus=1, node_ip_address="127.0.0.1", include_dashboard=False, object_store_memory=200_000_000
        )
    print(json.dumps([cluster.address, node.all_processes["raylet"][0].process.pid]), flush=True)
    sys.stdin.read()
