"""Find every failure in a log, in one pass and in bounded memory."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Iterable

from dltriage.capture.device_assert import Assertion, first_assertion
from dltriage.capture.logs.cleaning import Cleaner
from dltriage.capture.logs.logged import Kind, Logged
from dltriage.capture.logs.tracebacks import Frames, starts_a_frame

MOST_FAILURES = 100
MOST_MESSAGE_LINES = 60
MOST_RANKS = 4096
# A piece of text without any of these is skipped unread.
_TELLING = (
    *("Error", "rror:", "Exception", "Traceback", "File ", "ssertion", "heck failed", "fault", "Killed"),
    *("Abort", "signal", "CANCELLED", "oom", "Memory", "terminate", "exitcode", "core dumped", "Token indices"),
    *("tokens have been", "Bus error", "exception", "--> ", "] F", "instruction", ".cc:", ".cpp:"),
    *("is not writ", "Skip loading", "shared memory"),
)
_START = re.compile(r"Traceback \(most recent call last\)")
_EXCEPTION = re.compile(
    r"(?P<type>(?:[A-Za-z_]\w*\.)*(?:[A-Z]\w*)?(?:Error|Exception|Interrupt|Exit|NotMet|Empty|"
    r"StopIteration))(?:: ?(?P<text>.*)|$)"
)
_ENDINGS: list[tuple[Kind, str, re.Pattern[str]]] = [
    ("kill", "TimeLimit", re.compile(r"CANCELLED AT .{0,40}DUE TO TIME LIMIT")),
    (
        "kill",
        "OutOfMemory",
        re.compile(r"[Dd]etected \d+ oom.kill|: Out Of Memory$|Out of memory: Kill|Exceeded job memory|OOMKilled"),
    ),
    (
        "crash",
        "CheckFailed",
        re.compile(r"\bF\d{4,8} [\d:.]+ +\d+ (?P<text>\S+:\d+\] .*)|^(?:\S+:\d+\] )?Check failed: "),
    ),
    ("crash", "Terminated", re.compile(r"^terminate called")),
    (
        "crash",
        "Signal",
        re.compile(
            r"^Fatal Python error: |^FatalError: |received signal SIG(?!INT|TERM|HUP|TRAP)|"
            r"failed \(exitcode: -(?!15)\d+\)"
        ),
    ),
    (
        "crash",
        "Signal",
        re.compile(
            r"(?:^|line \d+: +\d+ |task \d+: |^zsh: |^\[\d\]\+? +\d* *)(?:[Ss]egmentation fault|Killed|Aborted|"
            r"Bus error|"
            r"Floating point exception|Illegal instruction|段错误|已杀死)(?:$| +\(| {2,}\S| python)"
        ),
    ),
]
_NATIVE = re.compile(
    r"(?:@ +(?:0x\w+|\(nil\)) +|#\d+ +(?:0x\w+ in )?|frame #\d+: |\d{1,3} {2,}(?=\S.*(?:::|\()))(?P<name>\S.*)"
)
_CLUE = re.compile(
    r"is not writ(e)?able|Token indices sequence length|Special tokens have been added|Skip loading for|"
    r"insufficient shared memory"
)
_BETWEEN = re.compile(r"^(The above exception|During handling|[-=─╰~^ ]*$)")


class _Stream:
    """The lines of one rank."""

    def __init__(self) -> None:
        self.frames: Frames | None = None  # of a traceback whose error has not come yet
        self.last: Logged | None = None
        self.handled: Logged | None = None  # the next error is chained to it
        self.is_open = False  # the last failure's message may go on
        self.in_worker = self.in_replica = self.is_ignored = False
        self.native: list[str] = []


class LogReader:
    def __init__(self) -> None:
        self.failures: list[Logged] = []
        self.has_text = False
        self._cleaner, self._clues = Cleaner(), list[str]()
        self._assertion: Assertion | None = None
        self._streams: dict[int | None, _Stream] = defaultdict(_Stream)

    def read(self, pieces: Iterable[str]) -> list[Logged]:
        was_telling = False
        for piece in pieces:
            self.has_text = self.has_text or bool(piece.strip("\ufeff\0 \t\r\n"))
            is_telling = any(word in piece for word in _TELLING)
            if is_telling or was_telling:
                for line in re.split(r"\r*\n|\r", piece.removesuffix("\n")):
                    self._line(*self._cleaner.clean(line))
            else:
                for stream in self._streams.values():
                    self._note_output(stream, piece.count("\n") + piece.count("\r"))
            was_telling = is_telling
        return self._finish()

    def _finish(self) -> list[Logged]:
        for stream in self._streams.values():
            self._end_dump(stream)
        if not self.failures and (self._assertion or any("Skip loading" in clue for clue in self._clues)):
            skipped = [clue[clue.index("Skip loading") :] for clue in self._clues if "Skip loading" in clue]
            self.failures.append(
                Logged(type="RuntimeError", lines=["CUDA error: device-side assert triggered"])
                if self._assertion
                else Logged(type="UserWarning", lines=skipped)
            )
        for failure in self.failures:
            failure.assertion, failure.clues = self._assertion, self._clues
        return self.failures

    def _line(self, line: str, rank: int | None) -> None:
        text, stream = line.strip(), self._streams[rank if rank is None or rank < MOST_RANKS else None]
        if "Assertion `" in text and (assertion := first_assertion(text[:2000])):
            self._assertion = self._assertion or assertion
        elif _CLUE.search(text) and not stream.frames and not _EXCEPTION.match(text):
            self._clues += [text[:1000]] if len(self._clues) < 50 and text[:1000] not in self._clues else []
        elif text.startswith("Exception ignored"):
            stream.is_ignored = True
        elif _START.search(text):
            self._start_traceback(stream, text)
        elif self._is_dump(stream) and self._dump_line(stream, text):
            pass
        elif not (self._ending(stream, text, rank) or self._exception(stream, text, rank)):
            self._other(stream, line, text)

    def _start_traceback(self, stream: _Stream, text: str) -> None:
        last = stream.last
        if text.startswith("C++"):
            stream.native = []
            return
        self._end_dump(stream)
        stream.frames, stream.is_open = Frames(), False
        stream.in_worker = stream.in_replica = False
        if text.startswith("Original") and last:  # the same failure, with the frames that matter
            stream.in_replica = " in replica " in last.text
            stream.in_worker = not stream.in_replica
            stream.frames.found = last.frames
            self.failures = [failure for failure in self.failures if failure is not last]

    def _add(self, stream: _Stream, failure: Logged) -> None:
        if len(self.failures) >= MOST_FAILURES:
            del self.failures[MOST_FAILURES // 2]
        self.failures += [] if stream.is_ignored else [failure]
        stream.last, stream.is_open, stream.frames, stream.handled = failure, True, None, None
        stream.in_worker = stream.in_replica = stream.is_ignored = False

    def _ending(self, stream: _Stream, text: str, rank: int | None) -> bool:
        for kind, name, pattern in _ENDINGS:
            if found := pattern.search(text[:2000]):
                if stream.last and stream.is_open and stream.last.kind == "exception" and text.startswith("Check"):
                    return False
                named = re.search(r"local_rank: (\d{1,5})", text)
                self._end_dump(stream)
                failure = Logged(
                    kind, name, [found.groupdict().get("text") or text], rank=int(named[1]) if named else rank
                )
                failure.native, stream.native = (
                    stream.native[::-1],
                    [],
                )  # Paddle prints its stack first, outermost first
                self._add(stream, failure)
                stream.frames = Frames() if text.startswith("Fatal Python") else None
                return True
        return False

    def _exception(self, stream: _Stream, text: str, rank: int | None) -> bool:
        found, last = _EXCEPTION.match(text), stream.last
        if not found or (found["text"] is None and not stream.frames):
            return False
        if last and stream.is_open and not stream.frames and not last.text:  # Paddle's summary of an empty message
            last.lines = [found["text"] or ""]
            return True
        self._end_dump(stream)
        frames = stream.frames.found if stream.frames else []
        failure = Logged("exception", found["type"], [found["text"] or ""], frames, [], rank, stream.in_worker)
        failure.in_replica = stream.in_replica
        if stream.handled:
            stream.handled.chain_to(failure)
        self._add(stream, failure)
        return True

    def _other(self, stream: _Stream, line: str, text: str) -> None:
        last = stream.last
        if stream.frames and stream.frames.add(line):
            return
        if not stream.frames and not re.search(r'\.(cpp|cc|h)", line', text) and starts_a_frame(line):
            stream.frames, stream.is_open = Frames(), False  # its head was cut off
            stream.frames.add(line)
        elif native := _NATIVE.match(text):
            target = last.native if last and last.kind == "crash" and stream.is_open else stream.native
            target += [native["name"][:300]] if len(target) < 200 else []
        elif _BETWEEN.match(text) or text == "Error Message Summary:":
            if text.startswith(("The above", "During")):
                stream.is_open, stream.handled = False, last
        elif not stream.frames:
            if last and stream.is_open and len(last.lines) < MOST_MESSAGE_LINES:
                last.lines.append(text)
            self._note_output(stream, 1 if re.search(r"(?i)\b(loss|epoch|step|iter\w*|it/s)\b.*\d", text[:300]) else 0)

    @staticmethod
    def _note_output(stream: _Stream, count: int) -> None:
        if stream.last:
            stream.last.output_after += count

    @staticmethod
    def _is_dump(stream: _Stream) -> bool:
        return bool(stream.frames and stream.is_open and stream.last and stream.last.kind == "crash")

    def _dump_line(self, stream: _Stream, text: str) -> bool:
        """faulthandler lists every thread, innermost frame first, and without source."""
        assert stream.frames is not None and stream.last is not None
        if text.startswith(("Current thread", "Thread 0x", "Stack (most")):
            if stream.last.lines[-1].startswith("Current thread"):
                self._end_dump(stream)
                stream.is_open = False
            else:
                stream.frames = Frames() if text.startswith("Current") or not stream.frames.found else stream.frames
                stream.last.lines[1:] = [text]
            return True
        return stream.frames.add(text) if text.startswith("File ") else not text or text.startswith("Extension mod")

    def _end_dump(self, stream: _Stream) -> None:
        if self._is_dump(stream) and stream.frames and stream.last:
            stream.last.frames, stream.frames = stream.frames.found[::-1], None
