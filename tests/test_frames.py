"""Every Python that we support must give the same syntax for the same failure."""

import sys

import pytest

from dltriage.capture.operation import value_in
from dltriage.history.frames import frames_of
from dltriage.history.log import Execution, History, replay_filename
from dltriage.history.source import Source
from dltriage.probes.objects import UNKNOWN

HELPERS = """
class Thing:
    def ok(self, *args): return self
    def bad(self, *args): raise ValueError
    def __iter__(self): yield self.bad()
    def __enter__(self): self.bad()
    def __exit__(self, *args): pass
thing, ok, bad, rows = Thing(), Thing().ok, Thing().bad, [1, 2]
"""
# The code, and the part of it that raises; None for all of it.
FAILURES = [
    ("x = ok(ok(1), bad(2), ok(3))", "bad(2)"),
    ("x = thing.ok(1).bad(2).ok(3)", "thing.ok(1).bad(2)"),
    ("x = (thing\n  .ok(1)\n  .bad(2)\n  .ok(3))", "thing\n  .ok(1)\n  .bad(2)"),
    ("ok(1); bad('层'); ok(3)", "bad('层')"),
    ("x = bad(1 if rows else 2)", "bad(1 if rows else 2)"),
    ("x = rows[0] + rows[5] + rows[1]", "rows[5]"),
    ("rows[5] = rows[0]", "rows[5]"),
    ("x = 1 + (rows[0] + rows)", "rows[0] + rows"),
    ("x = [ok(a) for a in rows] + [bad(a) for a in rows]", "bad(a)"),
    ("x = [a for a in thing]", "[a for a in thing]"),
    ("for a in enumerate(thing): pass", None),
    ("for a in ok(1).ok: pass", None),
    ("with thing.ok(): pass", None),
    ("while ok(1):\n    try: ok(2)\n    finally: bad(3)", "bad(3)"),
    ("def f():\n    return ok(1), bad(2)\nf()", "bad(2)"),
    ("class C:\n    def f(self): return self.__g(1)\n    __g = bad\nC().f()", "self.__g(1)"),
]


def failing_frame(code):
    names, history = {}, History([Execution(Source(code))])
    exec(HELPERS, names)
    with pytest.raises((ValueError, TypeError, IndexError)) as caught:
        exec(compile(code, replay_filename(0), "exec"), names)
    return [frame for frame in frames_of(caught.tb, history) if frame.code.co_filename == replay_filename(0)][-1]


def test_the_running_syntax_is_found():
    frames = {code: failing_frame(code) for code, _ in FAILURES}
    found = {code: frame.source.segment(frame.node) for code, frame in frames.items()}
    assert found == {code: part or code for code, part in FAILURES}
    for code in ("a = 1\nx = [rows[a] for a in [9]]", "def f(a): return {a: rows[a] for a in [9]}\nf(1)"):
        frame = failing_frame(code)  # the variable must not be taken for its namesake outside
        assert value_in(frame, frame.node.slice) == (9 if sys.version_info < (3, 12) else UNKNOWN)
