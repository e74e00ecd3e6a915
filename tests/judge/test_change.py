"""What the judge reads from the two texts of an edit."""

import ast

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dltriage.history.source import Source
from dltriage.judge.change import Change
from dltriage.judge.recording import Place


def change(before, after):
    return Change({0: Source(before)}, {0: Source(after)})


@pytest.mark.parametrize(
    ("before", "after", "wrapped"),
    [
        ("f(y.to(d))", "f(y.clamp(0).to(d))", [("y", "y.clamp(0)")]),
        ("f(a, b)", "f(a % 3, b.float())", [("a", "a % 3"), ("b", "b.float()")]),
        ("f(y)", "y[y < 0] = 0\nf(y)", [("y", "y[y < 0] = 0")]),
        ("z = [g(x) for x in rows]", "z = [g(x) for x in rows if x]", [("rows", "[g(x) for x in rows if x]")]),
        ("f(a, 3)", "f(b, 4)", []),
        ("f(a)", "b = 1\nf(a)", []),
    ],
)
def test_what_an_edit_wraps(before, after, wrapped):
    found = change(before, after).wrappings
    assert [(ast.unparse(item.inner), ast.unparse(item.outer)) for item in found] == wrapped


@pytest.mark.parametrize(
    ("after", "only_rewires"),
    [
        ("f(b, a)", True),
        ("f(x=a, y=b)", True),
        ("f(a, recode(b))", True),
        ("f(a, b % N)", False),
        ("f(a, N)", False),
        ("f(a)", False),
    ],
)
def test_an_edit_that_writes_no_value_only_rewires(after, only_rewires):
    head = "a, b = load()\nN = 4\ndef recode(y): return y // 2\n"
    assert change(head + "f(a, b)", head + after).only_rewires == only_rewires


@settings(derandomize=True, max_examples=40, deadline=None, database=None)
@given(st.lists(st.sampled_from(["keep", "insert", "delete"]), min_size=1, max_size=12))
def test_a_line_that_is_kept_has_the_same_place_in_both_runs(steps):
    old = [f"x{at} = {at}" for at, step in enumerate(steps) if step != "insert"]
    new = [f"x{at} = {at}" for at, step in enumerate(steps) if step != "delete"]
    found = change("\n".join(old), "\n".join(new))
    for line in set(old) & set(new):
        was, now = Place(0, old.index(line) + 1), Place(0, new.index(line) + 1)
        assert found.common(was, False) == found.common(now, True)
        assert not found.touches(now)
    assert all(found.touches(Place(0, new.index(line) + 1)) for line in set(new) - set(old))
