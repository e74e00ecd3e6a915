"""A JupyterLab server of the test's own, and a headless Chromium on it."""

import json
import os
import secrets
import shutil
import subprocess
import sys
import time

import pytest

from tests.support.command import user_environment


@pytest.fixture
def lab(tmp_path):
    """The folder that it serves, and the address of a notebook in it."""
    folder, home, token = tmp_path / "work", tmp_path / "jupyter", secrets.token_hex()
    folder.mkdir()
    private = {f"JUPYTER_{kind}_DIR": str(home / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    environment = user_environment(IPYTHONDIR=str(home / "ipython"), **private)
    with open(tmp_path / "lab.log", "w") as log:
        server = subprocess.Popen(
            [sys.executable, "-m", "jupyterlab", *options], cwd=folder, env=environment, stdout=log, stderr=log
        )
    try:
        deadline = time.monotonic() + 120
        while not list((home / "RUNTIME").glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, (tmp_path / "lab.log").read_text()
            time.sleep(0.2)
        address = json.loads(next((home / "RUNTIME").glob("jpserver-*.json")).read_text())["url"]
        yield folder, lambda name: f"{address}lab/tree/{name}?token={token}"
    finally:
        server.terminate()
        server.wait(60)


@pytest.fixture
def page():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, (shutil.which(name) for name in names if name)), None)
    assert program, "Chromium was not found. Install it, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        page = browser.new_page(viewport={"width": 1366, "height": 900})
        page.set_default_timeout(120_000)
        yield page
        browser.close()
