"""Answer a worker's system calls from its parent, whichever library makes them.

Files go through the same overlay as Python's own calls. Connections and signals to the outside are refused.
"""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import re
import select
import shutil
import socket
import stat
import struct
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import psutil

from dltriage.rerun.protection import seccomp
from dltriage.rerun.protection.overlay import WRITING, overlay
from dltriage.rerun.protection.refusals import is_own_address, note_connection
from dltriage.rerun.protection.seccomp import Call

MOST_COPIED = 8 * 2**30
_WORKING_FOLDER, _NO_FOLLOW, _REMOVE_FOLDER = -100, 0x100, 0x200
# Where the C library looks up users, and the GPU's driver its daemons.
_SYSTEM_SERVICES = re.compile(r"(/var)?/run/(nscd|nslcd|systemd/userdb|nvidia)|/var/lib/sss/|/tmp/nvidia-mps/")


def submit(link: socket.socket, allow_network: bool) -> bool:
    """In the worker: put this process under its parent. False where the system has no means for that."""
    if link.recv(1) != b"y" or (listener := seccomp.hold_calls(link.fileno(), allow_network)) is None:
        return False
    socket.send_fds(link, [b"-" if overlay.read is None else b"r"], [listener])
    os.close(listener)
    return True


def files_read() -> set[str]:
    """In a worker whose overlay notes what it reads: the same for native code."""
    with contextlib.suppress(OSError):
        return set(os.fsdecode(Path(overlay.folder, "reads").read_bytes()).split("\0")[:-1])
    return set()


@contextlib.contextmanager
def supervising(worker: int, link: socket.socket, folder: str) -> Iterator[None]:
    """In the parent, for as long as the worker runs."""
    is_able = seccomp.can_answer(worker)
    with contextlib.suppress(OSError):
        link.send(b"y" if is_able else b"n")
    if not is_able:
        yield
        return
    is_over, end = os.pipe()
    thread = threading.Thread(target=_serve, args=(link, folder, is_over), daemon=True)
    with overlay.lifted():  # only that thread sees the overlay
        thread.start()
        try:
            yield
        finally:
            os.close(end)
            thread.join()
            os.close(is_over)
            overlay.stop()


def _serve(link: socket.socket, folder: str, is_over: int) -> None:
    if is_over in select.select([link.fileno(), is_over], [], [])[0]:
        return
    wish, descriptors, *_ = socket.recv_fds(link, 1, 1)
    for descriptor in descriptors:
        with contextlib.ExitStack() as opened:
            opened.callback(os.close, descriptor)  # from then on the calls fail
            reads = opened.enter_context(open(os.path.join(folder, "reads"), "ab", 0)) if wish == b"r" else None
            overlay.start(folder)
            supervisor, waiting = _Supervisor(descriptor, reads), select.poll()
            waiting.register(descriptor, select.POLLIN)
            waiting.register(is_over, select.POLLIN)
            while waiting.poll() == [(descriptor, select.POLLIN)]:
                with contextlib.suppress(OSError):
                    supervisor.answer_one()


class _Supervisor:
    """Each action gives the call's result, or None to let the system make it."""

    def __init__(self, descriptor: int, reads: IO[bytes] | None) -> None:
        self._listener, self._reads = seccomp.Listener(descriptor), reads

    def answer_one(self) -> None:
        call = self._listener.receive()
        try:
            result = getattr(self, f"_{call.kind.action}")(call)
        except OSError as error:
            result = -(error.errno or errno.EIO)
        except (ValueError, OverflowError, struct.error):
            result = -errno.EINVAL
        self._listener.answer(call, result)

    def _open(self, call: Call) -> int | None:
        flags = call.get("flags", os.O_WRONLY | os.O_CREAT | os.O_TRUNC) & 0xFFFFFFFF
        follow = not flags & os.O_NOFOLLOW
        if not flags & WRITING:
            if (found := _changed(call, follow)) is None:
                return self._read(call)
        elif not _is_outside(found := _path(call), follow) or not (name := overlay.name_of(found, follow=follow)):
            return None
        elif not flags & os.O_TRUNC and _is_too_large_to_copy(name):
            flags &= ~WRITING  # many a library opens for writing what it only reads
        descriptor = os.open(found, flags | os.O_NONBLOCK, call.get("mode") & 0o777)  # a pipe must not hold us
        try:
            if not flags & (os.O_NONBLOCK | os.O_PATH):
                os.set_blocking(descriptor, True)
            return self._listener.give(call, descriptor, flags)
        finally:
            os.close(descriptor)

    def _read(self, call: Call) -> int | None:
        """Of a file that the rerun has not changed."""
        with contextlib.suppress(OSError):
            if overlay.is_pipe(path := _path(call)):
                return -errno.EACCES
            if self._reads:
                self._reads.write(os.fsencode(path) + b"\0")
        return None

    def _look(self, call: Call) -> int | None:
        follow = call.kind.name not in ("lstat", "readlink", "readlinkat") and not call.get("options") & _NO_FOLLOW
        if (found := _changed(call, follow)) is None:
            return None
        sizes = {"status": 144 if os.uname().machine == "x86_64" else 128, "details": 256, "text": call.get("size")}
        output = next((name for name in sizes if name in call.kind.arguments), "")
        buffer = ctypes.create_string_buffer(sizes.get(output, 0))
        own: dict[str, object] = {"path": os.fsencode(found), output: buffer}
        names = [*call.kind.arguments, *[None] * 6]
        result = seccomp.system_call(call.number, *map(own.get, names, call.values))  # type: ignore[arg-type]
        if output and result >= 0:
            call.write(call.get(output), buffer.raw[: result or None])
        return result

    def _mkdir(self, call: Call) -> int | None:
        if _is_outside(path := _path(call)):
            os.mkdir(path)
            return 0
        return None

    def _mknod(self, call: Call) -> int | None:
        if not (name := overlay.name_of(path := _path(call), follow=False)) or not _is_outside(path):
            return None
        if not stat.S_ISFIFO(call.get("mode")):
            return -errno.EPERM
        os.mkfifo(overlay.for_writing(name, keep=False))
        return 0

    def _remove(self, call: Call) -> int | None:
        if not _is_outside(path := _path(call)):
            return None
        is_folder = call.kind.name == "rmdir" or call.get("options") & _REMOVE_FOLDER
        if not is_folder and os.path.isdir(path) and not os.path.islink(path):
            return -errno.EISDIR
        (os.rmdir if is_folder else os.unlink)(path)
        return 0

    def _rename(self, call: Call) -> int | None:
        if _is_outside(path := _path(call)) | _is_outside(new := _path(call, "new")):
            os.replace(path, new)
            return 0
        return None

    def _link(self, call: Call) -> int | None:
        if _is_outside(path := _path(call)) | _is_outside(new := _path(call, "new")):
            os.link(path, new)
            return 0
        return None

    def _symlink(self, call: Call) -> int | None:
        if _is_outside(new := _path(call, "new")):
            os.symlink(call.text("text"), new)
            return 0
        return None

    def _truncate(self, call: Call) -> int | None:
        if _is_outside(path := _path(call), follow=True):
            os.truncate(path, call.get("size"))
            return 0
        return None

    def _metadata(self, call: Call) -> int | None:
        path = _path(call)
        return 0 if _is_outside(path) or _is_outside(path, follow=True) else None

    def _bind(self, call: Call) -> int | None:
        family, address = _address(call)
        makes_a_file = family == socket.AF_UNIX and address[:1] not in ("", "\0")
        return -errno.EACCES if makes_a_file and not is_own_address(address) else None

    def _connect(self, call: Call) -> int | None:
        family, address = _address(call)
        if family in (socket.AF_UNSPEC, socket.AF_NETLINK) or is_own_address(address):
            return None
        if family == socket.AF_UNIX and _SYSTEM_SERVICES.match(address):
            return None
        note_connection(address)
        return -errno.EACCES

    def _signal(self, call: Call) -> int | None:
        return self._adjust(call) if call.get("signal") else None

    def _adjust(self, call: Call) -> int | None:
        """It seems to succeed on a process that is not the rerun's."""
        target, which = ctypes.c_int(call.get("process")).value, call.get("which") & 0xFF
        if call.kind.action == "adjust" and which != (call.kind.name == "ioprio_set"):  # a whole group or user
            return 0
        if call.kind.action == "adjust" and not (target and call.get("limit", 1)):  # its own, or it only asks
            return None
        with contextlib.suppress(psutil.Error):
            is_ours = target > 0 and os.getpid() in (parent.pid for parent in psutil.Process(target).parents())
            return None if is_ours else 0
        return -errno.ESRCH


def _path(call: Call, argument: str = "path") -> str:
    """Absolute, and so the same for us as for the caller."""
    path = call.text(argument)
    if os.path.isabs(path):
        return re.sub(r"^/proc/(thread-)?self(?=/)|^/dev(?=/fd/)", f"/proc/{call.thread}", path)
    folder = ctypes.c_int(call.get("folder" if argument == "path" else "new_folder", _WORKING_FOLDER)).value
    start = os.readlink(f"/proc/{call.thread}/" + ("cwd" if folder == _WORKING_FOLDER else f"fd/{folder}"))
    return os.path.join(start, path) if path else start


def _is_outside(path: str, follow: bool = False) -> bool:
    with overlay.lifted():
        real = os.path.realpath(path if follow else os.path.dirname(path.rstrip("/")))
    return not os.path.join(real, "").startswith(overlay.scratch)


def _is_too_large_to_copy(name: str) -> bool:
    if overlay.for_reading(name) != name or not os.path.isfile(name):
        return False
    return os.stat(name).st_blocks * 512 > min(MOST_COPIED, shutil.disk_usage(overlay.folder).free // 2)


def _changed(call: Call, follow: bool) -> str | None:
    """What to read in the place of the call's path, if the rerun has changed that."""
    if not overlay.touched:
        return None
    try:
        if not overlay.may_have_changed(call.text("path")):
            return None
    except OSError:  # a program whose memory is closed to us reads the real files
        return None
    if (path := _path(call)).startswith(overlay.scratch) or not (name := overlay.name_of(path, follow=follow)):
        return None
    with overlay.lifted():  # a folder's copy holds only what has changed in it
        is_real_folder = os.path.isdir(name) and not overlay.is_hidden(name)
    return None if is_real_folder or (found := overlay.for_reading(name)) == name else found


def _address(call: Call) -> tuple[int, str]:
    pointer, size = call.get("address"), call.get("size")
    if call.get("message"):
        pointer, size = struct.unpack("qI", call.read(call.get("message"), 12))
    raw = call.read(pointer, size & 0xFF) if pointer else b""
    family = struct.unpack("H", raw[:2])[0] if raw else socket.AF_UNSPEC
    if family in (socket.AF_INET, socket.AF_INET6):
        host = socket.inet_ntop(family, raw[4:8] if family == socket.AF_INET else raw[8:24])
        return family, f"{host}:{int.from_bytes(raw[2:4], 'big')}"
    name = os.fsdecode(raw[2:3] + raw[3:].partition(b"\0")[0]) if family == socket.AF_UNIX else ""
    if name[:1] not in ("", "\0", "/"):
        name = os.path.join(os.readlink(f"/proc/{call.thread}/cwd"), name)
    return family, name
