"""A Ray cluster with two cores, which talks to nothing but loopback."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pytest
from huggingface_hub.constants import HF_HOME


@contextmanager
def ray_cluster():
    """Gives its address. Enter it before anything imports Ray, which reads these settings once."""
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory() as folder, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER", "0")  # On any system: use loopback.
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_USAGE_STATS_REPORT_URL", "")  # Or it reports that they are off.
        patch.setenv("RAY_AUTH_MODE", "token")
        patch.setenv("RAY_AUTH_TOKEN", secrets.token_hex())
        # Without this file the head asks cloud metadata services where it runs.
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        command = [sys.executable, "-m", "ray.scripts.scripts", "start", "--head", "--block"]
        command += [f"--port={port}", "--node-ip-address=127.0.0.1", f"--temp-dir={folder}"]
        command += ["--num-cpus=2", "--num-gpus=0", "--object-store-memory=100000000"]
        command += ["--include-dashboard=false", "--disable-usage-stats"]
        own = {"HOME": folder, "HF_HOME": HF_HOME, "HF_HUB_OFFLINE": "1", "PYTHONUNBUFFERED": "1"}
        log = Path(folder, "head.log")
        with log.open("w") as output:
            head = subprocess.Popen(command, env=os.environ | own, stdout=output, stderr=output)
        try:
            deadline = time.monotonic() + 300
            while "Ray runtime started" not in log.read_text():
                assert head.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.2)
            yield f"127.0.0.1:{port}"
        finally:
            head.terminate()
            head.wait()
