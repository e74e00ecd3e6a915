"""A real server with a real, very small model. It seldom has a usable edit."""

import os
import socket
import subprocess
import sys
import time
import urllib.request
from pathlib import Path

import pytest

from tests.assistant.support import fail
from tests.support.notebook import evidence

pytestmark = [pytest.mark.extended, pytest.mark.needs("transformers>=5", reason="for `transformers serve`")]
MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@pytest.fixture
def address(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        MODEL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    command += ["--dtype", "float32"]  # a CPU is slow in the model's own
    one_thread = {**os.environ, "OMP_NUM_THREADS": "1"}
    with (
        open(tmp_path / "log", "w") as log,
        subprocess.Popen(command, stdout=log, stderr=log, env=one_thread) as server,
    ):
        try:
            deadline = time.monotonic() + 300
            while True:
                assert server.poll() is None and time.monotonic() < deadline, (tmp_path / "log").read_text()
                try:
                    urllib.request.urlopen(f"http://127.0.0.1:{port}/health").close()
                    break
                except OSError:
                    time.sleep(0.5)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()


def test_the_models_words_reach_the_card(kernel, address):
    fail(kernel)
    kernel.cells(f"%config DLTriage.assistant = dict(base_url={address!r}, model={MODEL!r}, max_tokens=30)")
    told = str(kernel.run("%dltriage ask", timeout=900).messages)
    finding = kernel.report()["findings"][0]
    assert len(evidence(finding, "Assistant").split()) > 6, told[-1000:]
    assert f"Asking the model `{MODEL}`" in told
    assert {patch["verdict"] for patch in finding["patches"]} == {"mends"}
