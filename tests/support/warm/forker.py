"""Warms up as a rerun's process does, then forks the product's `server.main` for each relay that connects."""

import contextlib
import importlib
import json
import os
import select
import shutil
import signal
import socket
import sys
import tempfile
import threading
import time

import psutil


def warm(kind):
    """Returns the server's module, how many threads torch would use, and the variables that the imports have set."""
    before, sys.path[:] = dict(os.environ), kind["path"]
    server = importlib.import_module("dltriage.rerun.child.server")
    server.install_protection()
    threads = server._warm({"uses_torch": True, "imports": [[f"import {name}" for name in kind["modules"]], []]}, None)
    # Both are done, and would wrap everything a second time.
    server.install_protection = server.weights.install = lambda: None
    return server, threads, dict(os.environ.items() - before.items())


def hides_a_loaded_module(folders):
    """Such as a project's own `datasets.py`."""
    names = (name for folder in folders if os.path.isdir(folder) for name in os.listdir(folder))
    return any(name.removesuffix(".py") in sys.modules for name in names)


def serve(link, server, threads, variables):
    _, pipes, _, _ = socket.recv_fds(link, 1, 3)
    with link.makefile() as lines:
        request = json.loads(lines.readline())
    with open(request["start"]) as file:
        start = json.load(file)
    if hides_a_loaded_module(set(start["path"]) - set(sys.path)):
        return
    os.setsid()
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    for descriptor, pipe in enumerate(pipes):
        os.dup2(pipe, descriptor)
        os.close(pipe)
    os.chdir(request["folder"])
    os.environ.clear()
    os.environ.update(variables | request["environment"])
    tempfile.tempdir = None  # an import has already chosen it
    sys.path[:], sys.argv[:] = start["path"], ["-c", request["start"]]
    sys.modules["torch"].set_num_threads(threads)
    sys.modules["torch"].default_generator.seed()
    sys.modules["numpy.random"].seed()

    def end_with_relay():
        with contextlib.suppress(OSError):
            link.recv(1)
        server._leave(start["scratch"])

    link.sendall(b".")
    os.register_at_fork(after_in_child=link.close)
    threading.Thread(target=end_with_relay, daemon=True).start()
    server.main(start)


def is_working(process):
    with contextlib.suppress(psutil.Error):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def main():
    request, listener = json.loads(sys.argv[1]), socket.socket(fileno=int(sys.argv[2]))
    owner = None
    try:
        owner = psutil.Process(request["owner"]["pid"])
        warmed = warm(request["kind"])
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        while is_working(owner):
            if select.select([listener], [], [], 0.3)[0]:
                with listener.accept()[0] as link:
                    if os.fork() == 0:
                        try:
                            listener.close()
                            serve(link, *warmed)
                        finally:
                            os._exit(0)
    finally:
        listener.close()  # after a failure, the relays start the real process, which tells what is wrong
        while owner and is_working(owner):
            time.sleep(0.3)
        shutil.rmtree(request["owner"]["folder"], ignore_errors=True)
        os._exit(0)


main()
