"""Jupyter servers of the tests' own, and a headless Chromium on them."""

import contextlib
import functools
import os
import shutil

import pytest

from tests.browser.support import Front, jupyter_server


@pytest.fixture(scope="session")
def server_for(tmp_path_factory):
    with contextlib.ExitStack() as servers:
        yield functools.cache(
            lambda has_extension: servers.enter_context(jupyter_server(tmp_path_factory.mktemp("lab"), has_extension))
        )


@pytest.fixture(scope="session")
def browser():
    from playwright.sync_api import sync_playwright

    names = (os.environ.get("CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    program = next(filter(None, (shutil.which(name) for name in names if name)), None)
    assert program, "Chromium was not found. Install it, or set CHROMIUM to its path."
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def front_for(server_for, browser):
    with contextlib.ExitStack() as fronts:
        yield lambda app="lab", has_extension=True: fronts.enter_context(Front(browser, server_for(has_extension), app))


@pytest.fixture
def lab(front_for):
    return front_for()
