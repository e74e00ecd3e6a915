"""Stands in for a rerun's process as its starter's child. It lives as long as the fork that does the work."""

import array
import fcntl
import json
import os
import select
import signal
import socket
import sys
import termios
import zlib


def has_a_job():
    select.select([0], [], [])
    fcntl.ioctl(0, termios.FIONREAD, waiting := array.array("i", [0]))
    return waiting[0] > 0


def connect(request):
    """The first to need a forker of a kind starts it."""
    folder = request["owner"]["folder"]
    os.makedirs(folder, mode=0o700, exist_ok=True)
    address = os.path.join(folder, str(zlib.crc32(json.dumps(request["kind"]).encode())))
    link = socket.socket(socket.AF_UNIX)
    with open(f"{address}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not os.path.exists(address):
            with socket.socket(socket.AF_UNIX) as listener:
                listener.bind(address)
                listener.listen()
                start_forker(request, listener)
    link.connect(address)
    return link


def start_forker(request, listener):
    """As an orphan, since a test ends all of its kernel's descendants."""
    if pid := os.fork():
        os.waitpid(pid, 0)
        return
    try:
        os.setsid()
        if os.fork() == 0:
            os.chdir(folder := request["owner"]["folder"])
            for descriptor in range(3):
                os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
            listener.set_inheritable(True)
            # As `<string>`, like the real process's outermost frame. Frames of a file would count as the user's.
            with open(os.path.join(os.path.dirname(__file__), "forker.py")) as file:
                command = [sys.executable, "-c", file.read(), json.dumps(request), str(listener.fileno())]
            os.execve(sys.executable, command, os.environ | dict.fromkeys(("TMPDIR", "TEMP", "TMP"), folder))
    finally:
        os._exit(0)


def hand_over(request):
    """Returns only if no fork has taken the job."""
    with connect(request) as link:
        socket.send_fds(link, [b"."], [0, 1, 2])
        own = {"start": request["command"][-1], "folder": os.getcwd(), "environment": dict(os.environ)}
        link.sendall(json.dumps(own).encode() + b"\n")
        if link.recv(1):
            link.recv(1)
            os.kill(os.getpid(), signal.SIGKILL)  # as the real process ends


def main():
    request = json.loads(sys.argv[1])
    if not has_a_job():
        import shutil

        with open(request["command"][-1]) as file:
            shutil.rmtree(json.load(file)["scratch"], ignore_errors=True)
        return
    try:
        hand_over(request)
    finally:
        os.execv(sys.executable, request["command"])


main()
