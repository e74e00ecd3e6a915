"""Subprocesses, the network, trackers and prompts: each call seems to succeed, and does nothing."""

from __future__ import annotations

import builtins
import functools
import getpass
import http.client
import io
import os
import socket
import subprocess
import sys
import types
from typing import Any

from dltriage.probes.imports import when_imported
from dltriage.rerun.protection.overlay import overlay
from dltriage.rerun.protection.wrapping import called_by_user, is_user_frame, wrap, wrap_when_imported

_EMPTY_REPLY = b"HTTP/1.1 200 OK\r\nContent-Length: 2\r\nContent-Type: application/json\r\nConnection: close\r\n\r\n{}"
# wandb has a switch of its own, which keeps `wandb.config` working.
_TRACKERS = ("aim", "clearml", "comet_ml", "google.colab", "kaggle_secrets", "mlflow", "neptune", "swanlab", "trackio")
_UPLOADS = [
    ("huggingface_hub._login", "login notebook_login interpreter_login logout"),
    ("transformers.utils.hub", "PushToHubMixin.push_to_hub"),
    ("transformers.modeling_utils", "PreTrainedModel.push_to_hub"),
    ("transformers.trainer", "Trainer.push_to_hub Trainer.init_hf_repo Trainer._push_from_checkpoint"),
    ("wandb", "login"),
]
MOST_PROMPTS = 100

# The kinds of effect that the user's code asked for, and did not get.
withheld: set[str] = set()


def _withhold(kind: str, reply: Any = None) -> Any:
    if called_by_user() or kind == "network":
        withheld.add(kind)
    return reply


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


def fork_instead_of_spawning() -> None:
    """A spawned worker is a fresh Python, without any of the protection."""

    def redirect(context: Any) -> None:
        kinds = context._concrete_contexts
        if "fork" in kinds:
            kinds.update(dict.fromkeys(kinds, kinds["fork"]))
            context._default_context._default_context = kinds["fork"]

    for package in ("multiprocessing", "multiprocess"):
        when_imported(f"{package}.context", redirect)


def block_signals() -> None:
    def kill(original: Any, pid: int, number: int) -> None:
        try:
            ours = pid > 0 and os.getpgid(pid) == os.getpgid(0) and pid != os.getpgid(0)
        except (ProcessLookupError, AttributeError):
            ours = number == 0
        if ours or number == 0:
            original(pid, number)

    wrap(os, "kill", kill)
    wrap(os, "killpg", lambda *_: None)


class _DeadEnd:
    """A connection that takes anything, and answers with an empty success."""

    def makefile(self, *_: Any, **__: Any) -> io.BytesIO:
        return io.BytesIO(_EMPTY_REPLY)

    def __getattr__(self, name: str) -> Any:
        return lambda *args, **kwargs: None


def block_network() -> None:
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

    def is_ours(address: object) -> bool:  # multiprocessing's own sockets
        return isinstance(address, str) and address.startswith((overlay.scratch, "\0"))

    def connect(original: Any, self: Any, address: Any) -> Any:
        if is_ours(address):
            return original(self, address)
        _withhold("network")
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
    nowhere = [(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP, "", ("0.0.0.0", 0))]
    wrap(socket, "getaddrinfo", lambda *args, **kwargs: nowhere)
    wrap(socket, "gethostbyname", lambda *args: "0.0.0.0")


class _Inert(types.ModuleType):
    """Stands for a tracker, and for anything that is got from it."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        _withhold("trackers")
        return self

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (object,)

    __getitem__ = __enter__ = __call__

    def __setitem__(self, key: object, value: object) -> None:
        self()

    def __exit__(self, *_: object) -> None:
        return None


def block_trackers() -> None:
    """Only the user's own imports get the stand-in: libraries ask whether a tracker exists, and get the truth."""

    def importing(
        original: Any, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        is_tracker = not level and any(name == known or name.startswith(known + ".") for known in _TRACKERS)
        if is_tracker and is_user_frame(sys._getframe(2)):
            return _Inert(name)
        return original(name, globals, locals, fromlist, level)

    wrap(builtins, "__import__", importing)
    for module, names in _UPLOADS:
        for name in names.split():
            wrap_when_imported(module, name, lambda *args, **kwargs: withheld.add("trackers"))


def block_prompts() -> None:
    asked = iter(range(MOST_PROMPTS))

    def answer(original: Any, *args: Any, **kwargs: Any) -> str:
        withheld.add("prompts")
        if next(asked, None) is None:
            raise EOFError("a rerun cannot ask for input")
        return ""

    wrap(builtins, "input", answer)
    wrap(getpass, "getpass", answer)
    sys.breakpointhook = lambda *args, **kwargs: None
