"""Imports the frameworks once, then forks a real ipykernel for each request on standard input."""

import contextlib
import gc
import importlib
import json
import os
import pkgutil
import runpy
import signal
import sys
import tempfile


def serve(request):
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    os.chdir(request["folder"])
    if request["forkers"]:  # first, so that it knows which variables are the test's own
        runpy.run_path(os.path.join(os.path.dirname(__file__), "warm", "__init__.py"))["install"](request["forkers"])
    os.environ.update(request["environment"])
    tempfile.tempdir = None  # an import has already chosen it
    log = os.open(request["log"], os.O_WRONLY | os.O_CREAT)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(log, 1)
    os.dup2(log, 2)
    # A fresh kernel would have seeds of its own, not its siblings'.
    if "torch" in sys.modules:
        sys.modules["torch"].default_generator.seed()
    if "numpy.random" in sys.modules:
        sys.modules["numpy.random"].seed()
    sys.argv = ["ipykernel_launcher.py", "-f", request["connection"], *request["arguments"]]
    importlib.import_module("ipykernel.kernelapp").IPKernelApp.launch_instance()


def import_what_commands_need():
    sys.modules["dltriage.causes.catalogue"].built_in_rules()
    for package in map(importlib.import_module, ("dltriage.shell", "dltriage.render")):
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            importlib.import_module(module.name)
    sys.modules["rfc3987_syntax"] = None  # see `__init__.py`
    with contextlib.suppress(ImportError):
        importlib.import_module("nbformat")
    del sys.modules["rfc3987_syntax"]


def main():
    sys.path.pop(0)
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    with contextlib.redirect_stdout(sys.stderr):
        # Every kernel imports its debugger as it starts, which is half of that time.
        for name in ["ipykernel.kernelapp", "ipykernel.debugger", *sys.argv[1:]]:
            importlib.import_module(name)
        if "dltriage.workflow" in sys.modules:
            import_what_commands_need()
    gc.freeze()  # or each kernel's first collection copies every page
    for line in sys.stdin:
        if (pid := os.fork()) == 0:
            try:
                serve(json.loads(line))
            finally:
                os._exit(0)
        print(pid, flush=True)


main()
