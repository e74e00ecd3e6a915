"""Have Linux hold every call that names a file, an address or a process until we answer it. See seccomp_unotify(2)."""

from __future__ import annotations

import contextlib
import ctypes
import errno
import os
import re
import struct
import sys
from dataclasses import dataclass

# What a call does: its name, its numbers on x86-64 and on ARM64, and the names of its arguments.
_TABLE = """
open      open               2    -    path flags mode
open      creat              85   -    path mode
open      openat             257  56   folder path flags mode
look      stat               4    -    path status
look      lstat              6    -    path status
look      newfstatat         262  79   folder path status options
look      statx              332  291  folder path options mask details
look      access             21   -    path
look      faccessat          269  48   folder path
look      faccessat2         439  439  folder path mode options
look      readlink           89   -    path text size
look      readlinkat         267  78   folder path text size
mkdir     mkdir              83   -    path
mkdir     mkdirat            258  34   folder path
mknod     mknod              133  -    path mode
mknod     mknodat            259  33   folder path mode
remove    unlink             87   -    path
remove    unlinkat           263  35   folder path options
remove    rmdir              84   -    path
rename    rename             82   -    path new
rename    renameat           264  38   folder path new_folder new
rename    renameat2          316  276  folder path new_folder new
link      link               86   -    path new
link      linkat             265  37   folder path new_folder new
symlink   symlink            88   -    text new
symlink   symlinkat          266  36   text new_folder new
truncate  truncate           76   45   path size
metadata  chmod              90   -    path
metadata  fchmod             91   52   folder
metadata  fchmodat           268  53   folder path
metadata  fchmodat2          452  452  folder path
metadata  chown              92   -    path
metadata  fchown             93   55   folder
metadata  lchown             94   -    path
metadata  fchownat           260  54   folder path
metadata  utime              132  -    path
metadata  utimes             235  -    path
metadata  futimesat          261  -    folder path
metadata  utimensat          280  88   folder path
metadata  setxattr           188  5    path
metadata  lsetxattr          189  6    path
metadata  fsetxattr          190  7    folder
metadata  removexattr        197  14   path
metadata  lremovexattr       198  15   path
metadata  fremovexattr       199  16   folder
bind      bind               49   200  socket address size
connect   connect            42   203  socket address size
connect   sendto             44   206  socket data length flags address size
connect   sendmsg            46   211  socket message
connect   sendmmsg           307  269  socket message
signal    kill               62   129  process signal
signal    tkill              200  130  process signal
signal    tgkill             234  131  process thread signal
signal    rt_sigqueueinfo    129  138  process signal
signal    rt_tgsigqueueinfo  297  240  process thread signal
adjust    setpriority        141  140  which process
adjust    ioprio_set         251  30   which process
adjust    prlimit64          302  261  process resource limit
adjust    sched_setaffinity  203  122  process
adjust    sched_setparam     142  118  process
adjust    sched_setscheduler 144  119  process
adjust    sched_setattr      314  274  process
"""
# These seem not to exist, so that callers take another way: System V's and POSIX's queues, semaphores and shared
# memory, other processes' memory, mounts, the clock, and calls that would get round the table.
_ABSENT = {
    "x86_64": (29, 30, 31, *range(64, 72), 220, 240, 241, 101, 311, 165, 166, 169, 164, 227, 304),
    "aarch64": (*range(186, 197), 180, 181, 117, 271, 40, 39, 142, 170, 112, 265),
}
_ABSENT_EVERYWHERE = (*range(424, 434), 437, 438, 442)
_NEWEST_KNOWN = 452
_MACHINES = {"x86_64": (0, 0xC000003E, 317), "aarch64": (1, 0xC00000B7, 277)}  # column, audit number, seccomp(2)

_LOAD, _EQUALS, _ABOVE, _HAS_BIT, _RETURN = 0x20, 0x15, 0x25, 0x45, 0x06
_ALLOW, _HOLD, _ERROR = 0x7FFF0000, 0x7FC00000, 0x50000
_SET_FILTER, _ALL_THREADS_AND_LISTENER, _NO_NEW_PRIVILEGES = 1, 1 | 8 | 16, 38
_RECEIVE, _SEND, _ADD_DESCRIPTOR, _SET_FLAGS = 0xC0502100, 0xC0182101, 0x40182103, 0x40082104
_GO_ON = _WAKE_ON_THIS_CORE = 1
_EMPTY_PATH = 0x1000

_plain_open = os.open  # before it is wrapped, as nearly every call takes one
Instruction = tuple[int, int, int, int]


@dataclass(frozen=True)
class Kind:
    action: str
    name: str
    arguments: list[str]


def _machine() -> str:
    return os.uname().machine if sys.platform == "linux" and sys.maxsize > 2**32 else ""


def _kinds() -> dict[int, Kind]:
    column = _MACHINES[_machine()][0]
    rows = (line.split() for line in _TABLE.strip().split("\n"))
    return {int(row[2 + column]): Kind(row[0], row[1], row[4:]) for row in rows if row[2 + column] != "-"}


def can_answer(pid: int) -> bool:
    """Whether this process could serve the calls of that one. Giving it a descriptor takes Linux 5.9."""
    if _machine() not in _MACHINES or [int(part) for part in re.findall(r"\d+", os.uname().release)[:2]] < [5, 9]:
        return False
    with contextlib.suppress(OSError):
        os.close(os.open(f"/proc/{pid}/mem", os.O_RDWR))
        return True
    return False


def system_call(number: int, *arguments: object) -> int:
    """Its result, or minus its error number."""
    longs = (ctypes.c_long(item) if isinstance(item, int) else item for item in (number, *arguments))
    result = int(ctypes.CDLL(None, use_errno=True).syscall(*longs))
    return -ctypes.get_errno() if result == -1 else result


def give_up_privileges() -> None:
    ctypes.CDLL(None).prctl(_NO_NEW_PRIVILEGES, *map(ctypes.c_ulong, (1, 0, 0, 0)))


def hold_calls(free_socket: int, allow_network: bool) -> int | None:
    """For this process and all that it starts. Gives the descriptor to answer on, to send through `free_socket`."""
    program = b"".join(struct.pack("HBBI", *line) for line in _filter(free_socket, allow_network))
    buffer = ctypes.create_string_buffer(program)
    give_up_privileges()
    header = struct.pack("HP", len(program) // 8, ctypes.addressof(buffer))
    listener = system_call(_MACHINES[_machine()][2], _SET_FILTER, _ALL_THREADS_AND_LISTENER, header)
    return listener if listener >= 0 else None


def _filter(free_socket: int, allow_network: bool) -> list[Instruction]:
    allow, hold, absent = ((_RETURN, 0, 0, result) for result in (_ALLOW, _HOLD, _ERROR | errno.ENOSYS))
    lines = [(_LOAD, 0, 0, 4), (_EQUALS, 1, 0, _MACHINES[_machine()][1]), absent]
    lines += [(_LOAD, 0, 0, 0), (_ABOVE, 0, 1, _NEWEST_KNOWN), absent]
    for number in (*_ABSENT[_machine()], *_ABSENT_EVERYWHERE):
        lines += [(_EQUALS, 0, 1, number), absent]
    # An argument that shows a call to be harmless: its position, the test and the value.
    harmless = {
        "sendto": (5, _EQUALS, 0),
        "sendmsg": (0, _EQUALS, free_socket),
        "newfstatat": (3, _HAS_BIT, _EMPTY_PATH),
    }
    for number, kind in _kinds().items():
        if kind.name in harmless and not (allow_network and kind.action == "connect"):
            position, test, value = harmless[kind.name]
            lines += [(_EQUALS, 0, 4, number), (_LOAD, 0, 0, 16 + 8 * position), (test, 0, 1, value), allow, hold]
        elif not (allow_network and kind.action == "connect"):
            lines += [(_EQUALS, 0, 1, number), hold]
    return [*lines, allow]


@dataclass
class Call:
    """One that is being held."""

    id: int
    thread: int
    number: int
    kind: Kind
    values: list[int]

    def get(self, name: str, default: int = 0) -> int:
        return self.values[self.kind.arguments.index(name)] if name in self.kind.arguments else default

    def read(self, address: int, size: int) -> bytes:
        memory = _plain_open(f"/proc/{self.thread}/mem", os.O_RDONLY)
        try:
            return os.pread(memory, size, address)
        finally:
            os.close(memory)

    def write(self, address: int, data: bytes) -> None:
        with open(f"/proc/{self.thread}/mem", "r+b", buffering=0) as memory:
            os.pwrite(memory.fileno(), data, address)

    def text(self, name: str) -> str:
        return os.fsdecode(self.read(self.get(name), 4096).partition(b"\0")[0]) if self.get(name) else ""


class Listener:
    """The answering end. Its methods raise OSError if the caller has gone meanwhile."""

    def __init__(self, descriptor: int) -> None:
        import fcntl

        self._descriptor, self._control, self._kinds = descriptor, fcntl.ioctl, _kinds()
        with contextlib.suppress(OSError):  # from Linux 6.6; it makes an answer several times quicker
            self._control(descriptor, _SET_FLAGS, _WAKE_ON_THIS_CORE)

    def receive(self) -> Call:
        self._control(self._descriptor, _RECEIVE, message := bytearray(80))
        identity, thread, _, number, _, _, *values = struct.unpack("QIIiIQ6q", message)
        return Call(identity, thread, number, self._kinds[number], values)

    def answer(self, call: Call, result: int | None) -> None:
        """None lets the system make the call after all. An error is minus its number."""
        value = result or 0
        reply = struct.pack("QqiI", call.id, max(value, 0), min(value, 0), _GO_ON * (result is None))
        self._control(self._descriptor, _SEND, reply)

    def give(self, call: Call, descriptor: int, flags: int) -> int:
        """The number that one of our descriptors gets in the caller."""
        message = bytearray(struct.pack("QIIII", call.id, 0, descriptor, 0, flags & os.O_CLOEXEC))
        return int(self._control(self._descriptor, _ADD_DESCRIPTOR, message))
