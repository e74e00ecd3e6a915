"""Drive JupyterLab or Notebook 7 as a user does. Screenshots go to build/screenshots."""

import contextlib
import json
import secrets
import shutil
import subprocess
import sys
import time
from types import SimpleNamespace

import pytest

from tests.support.command import ROOT, user_environment, write_notebook

EXTENSION = "dltriage-labextension"
PANEL = "jupyterapp.shell.currentWidget"
APPS = pytest.mark.parametrize("app", ["lab", "notebook"])
LOAD = "%load_ext dltriage"
# The first card has a patch for this fault, as only one side can be to blame.
LABELS = "import torch\nlabels = torch.tensor([1, 2, 3] * 4)  # 😀 标签"
PATCHED = LABELS.replace("* 4)", "* 4) - 1")
CALL = "torch.nn.functional.cross_entropy(torch.ones(12, 3), labels)"


@contextlib.contextmanager
def jupyter_server(root, has_extension):
    folder, token = root / "work", secrets.token_hex()
    folder.mkdir()
    private = {f"JUPYTER_{kind}_DIR": str(root / kind) for kind in ("CONFIG", "DATA", "RUNTIME")}
    shutil.copytree(ROOT / "labextension" / "bundle", root / "DATA" / "labextensions" / EXTENSION)
    (root / "CONFIG" / "labconfig").mkdir(parents=True)
    disabled = {"disabledExtensions": {EXTENSION: not has_extension}}
    (root / "CONFIG" / "labconfig" / "page_config.json").write_text(json.dumps(disabled))
    options = [
        "--no-browser",
        "--allow-root",
        "--ip=127.0.0.1",
        "--port=0",
        f"--IdentityProvider.token={token}",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=None",
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
        "--LabApp.extension_manager=readonly",
    ]
    # The checkout's bundle comes before one that an install has copied.
    environment = user_environment(IPYTHONDIR=str(root / "ipython"), JUPYTER_PREFER_ENV_PATH="0", **private)
    with open(root / "lab.log", "w") as log:
        command = [sys.executable, "-m", "jupyterlab", *options]
        server = subprocess.Popen(command, cwd=folder, env=environment, stdout=log, stderr=log)
    try:
        deadline = time.monotonic() + 120
        while not list((root / "RUNTIME").glob("jpserver-*-open.html")):
            assert server.poll() is None and time.monotonic() < deadline, (root / "lab.log").read_text()
            time.sleep(0.2)
        address = json.loads(next((root / "RUNTIME").glob("jpserver-*.json")).read_text())["url"]
        yield SimpleNamespace(root=root, folder=folder, address=address, token=token)
    finally:
        server.terminate()
        server.wait(60)


class Editor:
    def __init__(self, page, path):
        self._page = page
        widgets = "[...window.jupyterapp?.shell.widgets('main') ?? []]"
        self._context = f"{widgets}.find(widget => widget.context?.path === '{path}')?.context"
        page.wait_for_function(f"{self._context}?.isReady", polling=100, timeout=90_000)

    def text(self):
        return self._page.evaluate(f"{self._context}.model.toString()")

    def type(self, text):
        self._page.evaluate(f"text => {self._context}.model.sharedModel.updateSource(0, 0, text)", text)

    def discard(self):
        self._page.evaluate(f"{self._context}.revert()")

    def wait_for(self, text):
        self._page.wait_for_function(f"text => {self._context}.model.toString().includes(text)", arg=text, polling=100)


class Front:
    """One page, with a folder and settings of its own."""

    def __init__(self, browser, server, app):
        self._server, self._app = server, app
        self.folder = server.folder / secrets.token_hex(4)
        self.folder.mkdir()
        self.set("@jupyterlab/apputils-extension", "notification", fetchNews="false")
        permissions = ["clipboard-read", "clipboard-write"]
        self.page = browser.new_page(viewport={"width": 1280, "height": 900}, permissions=permissions)
        self.page.set_default_timeout(90_000)
        self.cards = self.page.locator(".dltriage-card")
        self.status = self.page.locator(".dltriage-status").last

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.screenshot(path=ROOT / "build" / "screenshots" / f"last-{self._app}.png")
        self.page.evaluate("window.jupyterapp?.serviceManager.sessions.shutdownAll().catch(() => {})")
        self.page.context.close()
        shutil.rmtree(self._server.root / "CONFIG" / "lab", ignore_errors=True)

    def set(self, package, plugin, **settings):
        file = self._server.root / "CONFIG" / "lab" / "user-settings" / package / f"{plugin}.jupyterlab-settings"
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_text(json.dumps(settings))

    def run_new(self, *cells, name="test.ipynb"):
        write_notebook(self.folder / name, *cells)
        self.open(name)
        self.command("notebook:run-all-cells")

    def open(self, name):
        notebook = json.loads((self.folder / name).read_text())
        if "kernelspec" not in notebook["metadata"]:
            notebook["metadata"]["kernelspec"] = {"name": "python3", "display_name": "Python 3", "language": "python"}
            (self.folder / name).write_text(json.dumps(notebook))
        view = f"lab/workspaces/{secrets.token_hex(4)}/tree" if self._app == "lab" else "notebooks"
        self.page.goto(f"{self._server.address}{view}/{self.folder.name}/{name}?token={self._server.token}")
        self.wait_until_idle()
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")
        self.page.evaluate("jupyterapp.shell.collapseLeft()")

    def wait_until_idle(self):
        self.page.wait_for_function(
            f"window.{PANEL.replace('.', '?.')}?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def command(self, name, **arguments):
        run = "async ([name, args]) => { await jupyterapp.commands.execute(name, args).catch(() => {}) }"
        self.page.evaluate(run, [name, arguments])

    def darken(self):
        self.command("apputils:change-theme", theme="JupyterLab Dark")
        self.page.locator("body[data-jp-theme-light='false']").wait_for(state="attached")
        self.page.locator("#jupyterlab-splash").wait_for(state="detached")

    def source(self, cell):
        return self.page.evaluate(f"{PANEL}.content.widgets[{cell}].model.sharedModel.getSource()")

    def type_into(self, cell, text):
        self.page.evaluate(f"text => {PANEL}.content.widgets[{cell}].model.sharedModel.setSource(text)", text)

    def start(self, cell):
        """Run it, and do not wait."""
        run = "jupyterapp.commands.execute('notebook:run-cell').catch(() => {})"
        self.page.evaluate(f"() => {{ {PANEL}.content.activeCellIndex = {cell}; {run} }}")
        self.page.wait_for_timeout(200)

    def outputs(self, cell):
        return self.page.evaluate(f"{PANEL}.content.widgets[{cell}].model.outputs.toJSON()")

    def wait_for_output(self, cell, text):
        model = f"{PANEL}.content.widgets[{cell}].model"
        holds = f"text => {model}.executionCount && JSON.stringify({model}.outputs.toJSON()).includes(text)"
        self.page.wait_for_function(holds, arg=text)

    def open_editor(self, name):
        """In a tab behind the notebook, or in Notebook 7 on a page of its own."""
        path, page = f"{self.folder.name}/{name}", self.page
        if self._app == "lab":
            self.command("docmanager:open", path=path, options={"activate": False})
            self.command("docmanager:open", path=f"{self.folder.name}/test.ipynb")
        else:
            with self.page.context.expect_page() as opened:
                self.page.evaluate("address => { window.open(address) }", f"{self._server.address}edit/{path}")
            page = opened.value
        return Editor(page, path)

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True)

    def show_card(self, screenshot=None, cell=-1):
        """Cells that are off the screen are not in the page."""
        at = f"({cell} + {PANEL}.content.widgets.length) % {PANEL}.content.widgets.length"
        self.page.evaluate(f"async () => {{ await {PANEL}.content.scrollToItem({at}, 'end') }}")
        card = self.cards.first
        card.evaluate("card => card.scrollIntoView({block: 'center'})")
        if screenshot:
            self.page.wait_for_timeout(400)
            self.page.screenshot(path=ROOT / "build" / "screenshots" / f"{screenshot}.png")
        return card
