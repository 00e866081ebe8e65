"""A Ray cluster on loopback that contacts nothing else. The scripts use it too."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import psutil

from tests.rtsp import free_port, wait_for


class Cluster:
    """A head and one more node, with a core each."""

    def __enter__(self):
        self._home = tempfile.TemporaryDirectory(prefix="ray-", ignore_cleanup_errors=True)
        # Without this file, the head asks the cloud's metadata address, even with statistics off.
        Path(self._home.name, "ray_bootstrap_config.yaml").write_text("{}\n")
        self.environment = os.environ | {
            "HOME": self._home.name,
            "RAY_TMPDIR": self._home.name,
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # Every part then keeps to 127.0.0.1.
        }
        self.address, self.nodes = f"127.0.0.1:{(port := free_port())}", []
        try:
            self._start("--head", f"--port={port}", "--include-dashboard=false")
            self._start(f"--address={self.address}")
        except BaseException:
            self.__exit__()
            raise
        return self

    def _start(self, *options):
        log = Path(self._home.name, f"{len(self.nodes)}.log")
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", *options, "--block", "--num-cpus=1"]
        command += ["--node-ip-address=127.0.0.1", "--disable-usage-stats", "--object-store-memory=200000000"]
        with log.open("w") as file:
            environment = self.environment | {"PYTHONUNBUFFERED": "1"}
            node = subprocess.Popen(
                command, stdout=file, stderr=file, env=environment, start_new_session=True
            )
        self.nodes.append(node)
        wait_for(lambda: node.poll() is not None or "Ray runtime started" in log.read_text(), 120)
        assert node.poll() is None, log.read_text()

    def is_detecting(self, number):
        with suppress(psutil.Error):
            parts = psutil.Process(self.nodes[number].pid).children(recursive=True)
            return any("_detect" in " ".join(part.cmdline()) for part in parts)
        return False

    def kill(self, number):
        with suppress(psutil.NoSuchProcess):
            node = psutil.Process(self.nodes[number].pid)
            for part in [node, *node.children(recursive=True)]:
                with suppress(psutil.NoSuchProcess):
                    part.send_signal(signal.SIGKILL)
        self.nodes[number].wait()

    def __exit__(self, *exception):
        for number in range(len(self.nodes)):
            if self.nodes[number].poll() is None:
                self.kill(number)
        self._home.cleanup()
