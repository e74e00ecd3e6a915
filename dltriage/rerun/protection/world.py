"""Subprocesses, the network and prompts: each call seems to succeed, and does nothing."""

from __future__ import annotations

import builtins
import contextlib
import functools
import getpass
import http.client
import io
import os
import socket
import subprocess
import sys
from typing import Any

import psutil

from dltriage.messages import say
from dltriage.probes.imports import when_imported
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.overlay import overlay
from dltriage.rerun.protection.wrapping import called_by_user, wrap, wrap_when_imported

_EMPTY_REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{}"
MOST_PROMPTS = 100


def _withhold(kind: str, reply: Any = None) -> Any:
    return refusals.withhold(kind, reply) if kind == "network" or called_by_user() else reply


def block_subprocesses() -> None:
    wrap(os, "system", lambda original, command: _withhold("subprocesses", 0))
    wrap(subprocess.Popen, "__init__", _start_nothing)
    for name in ("execv", "execve", "posix_spawn", "posix_spawnp", "startfile"):
        wrap(os, name, _refuse_program)


def _start_nothing(original: Any, self: Any, args: Any, *more: Any, **options: Any) -> None:
    """A real process keeps pipes and waiting as they are; it only drains its input."""
    _withhold("subprocesses")
    kept = {
        key: value for key, value in options.items() if key not in ("shell", "executable", "cwd", "env", "preexec_fn")
    }
    drain = (
        ["/bin/sh", "-c", "cat >/dev/null"]
        if os.name == "posix"
        else [sys.executable, "-c", "import sys; sys.stdin.read()"]
    )
    with overlay.lifted():
        original(self, drain, **kept)
    self.args = args


def _refuse_program(original: Any, *args: Any, **kwargs: Any) -> Any:
    if not overlay.is_on:
        return original(*args, **kwargs)
    raise PermissionError("a rerun does not start programs")


def fork_instead_of_spawning(may_spawn: bool) -> None:
    """A spawned worker is a fresh Python, without any of the wrappers."""

    def redirect(context: Any) -> None:
        kinds = context._concrete_contexts
        kinds.update(dict.fromkeys(kinds, kinds["fork"]))
        context._default_context._default_context = kinds["fork"]

    def refuse(*_: object) -> None:
        raise refusals.refuse(
            say(
                "On this system a rerun cannot start workers and keep them from changing your data. "
                "`%config DLTriage.rerun_allow = ['subprocesses']` lets it."
            )
        )

    for package in ("multiprocessing", "multiprocess"):
        if hasattr(os, "fork"):
            when_imported(f"{package}.context", redirect)
        elif not may_spawn:
            wrap_when_imported(f"{package}.process", "BaseProcess.start", refuse)


def leave_other_processes_alone() -> None:
    """They get no signal, and keep their priority and their limits."""
    is_ours = functools.partial(_is_ours, os.getppid())

    def kill(original: Any, pid: int, number: int) -> None:
        if is_ours(pid) or number == 0:
            original(pid, number)

    def set_priority(original: Any, which: int, who: int, priority: int) -> None:
        if which == os.PRIO_PROCESS and is_ours(who or os.getpid()):
            original(which, who, priority)

    def change(asking: int, original: Any, process: Any, *args: Any, **kwargs: Any) -> Any:
        """With up to `asking` more arguments, the call only asks."""
        is_harmless = len(args) + len(kwargs) <= asking or is_ours(getattr(process, "pid", process) or os.getpid())
        return original(process, *args, **kwargs) if is_harmless else None

    wrap(os, "kill", kill)
    wrap(os, "killpg", lambda *_: None)
    wrap(os, "setpriority", set_priority)
    for name in ("sched_setaffinity", "sched_setparam", "sched_setscheduler"):
        wrap(os, name, functools.partial(change, 0))
    wrap_when_imported("resource", "prlimit", functools.partial(change, 1))
    for name in ("cpu_affinity", "ionice", "nice", "rlimit"):
        wrap(psutil.Process, name, functools.partial(change, int(name == "rlimit")))


def _is_ours(server: int, pid: int) -> bool:
    """A worker of the rerun, or something that one has started."""
    with contextlib.suppress(psutil.Error):
        return pid > 0 and server in (parent.pid for parent in psutil.Process(pid).parents())
    return False


class _DeadEnd:
    """A connection that takes anything, and answers with an empty success."""

    def makefile(self, *_: Any, **__: Any) -> io.BytesIO:
        return io.BytesIO(_EMPTY_REPLY)

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def block_network() -> None:
    refusals.is_offline = True

    def connect_http(original: Any, self: Any) -> None:
        _withhold("network")
        self.sock = _DeadEnd()

    for kind in ("HTTPConnection", "HTTPSConnection"):
        wrap(http.client, f"{kind}.connect", connect_http)
    wrap_when_imported("requests.adapters", "HTTPAdapter.send", _requests_reply)
    for module in ("httpx", "httpx2"):
        wrap_when_imported(module, "HTTPTransport.handle_request", functools.partial(_httpx_reply, module))
    _mute_sockets()


def _requests_reply(original: Any, self: Any, request: Any, *args: Any, **kwargs: Any) -> Any:
    _withhold("network")
    response = sys.modules["requests"].Response()
    response.status_code, response.raw, response.url, response.request = 200, io.BytesIO(b"{}"), request.url, request
    return response


def _httpx_reply(module: str, original: Any, self: Any, request: Any) -> Any:
    _withhold("network")
    return sys.modules[module].Response(200, content=b"{}")


def _mute_sockets() -> None:
    muted: set[int] = set()

    def connect(original: Any, self: Any, address: Any) -> Any:
        if refusals.is_own_address(address):
            return original(self, address)
        _withhold("network")
        refusals.note_connection(":".join(map(str, address[:2])) if isinstance(address, tuple) else str(address))
        muted.add(id(self))
        return 0 if original.__name__ == "connect_ex" else None

    def close(original: Any, self: Any) -> Any:
        muted.discard(id(self))
        return original(self)

    def answering(reply: Any) -> Any:
        return lambda original, self, *args: reply(*args) if id(self) in muted else original(self, *args)

    for name in ("connect", "connect_ex"):
        wrap(socket.socket, name, connect)
    for name in ("send", "sendall"):
        wrap(socket.socket, name, answering(lambda data, *_: len(data)))
    wrap(socket.socket, "close", close)
    wrap(socket.socket, "recv", answering(lambda *_: b""))
    wrap(socket.socket, "recv_into", answering(lambda *_: 0))
    wrap(socket.socket, "shutdown", answering(lambda *_: None))
    wrap(socket.socket, "sendto", lambda original, self, data, *_: _withhold("network", len(data)))
    wrap(socket.socket, "sendmsg", lambda original, self, *args: 0 if len(args) > 3 else original(self, *args))
    wrap(socket, "getaddrinfo", _without_looking_up)
    wrap(socket, "gethostbyname", lambda *args: "0.0.0.0")


def _without_looking_up(original: Any, host: Any, port: Any, *args: Any, **kwargs: Any) -> list[tuple[Any, ...]]:
    address = (host if host == "127.0.0.1" else "0.0.0.0", int(port) if str(port).isdigit() else 0)
    return [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", address)]


def block_prompts() -> None:
    asked = iter(range(MOST_PROMPTS))

    def answer(original: Any, *args: Any, **kwargs: Any) -> str:
        refusals.withheld.add("prompts")
        if next(asked, None) is None:
            raise EOFError("a rerun cannot ask for input")
        return ""

    wrap(builtins, "input", answer)
    wrap(getpass, "getpass", answer)
    sys.breakpointhook = lambda *args, **kwargs: None
