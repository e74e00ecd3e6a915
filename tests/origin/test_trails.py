"""A trail leads back to the line that made a value, and not to its neighbours."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dltriage.mismatch.case import Case
from tests.support.in_process import failure_of

WANTED, DECOY = 4242, 1717
# Each hands the value of `{old}` on to `{new}`, and has the decoy pass close by.
LINKS = [
    "{new} = {old}",
    "{new} = {decoy}\n{new} = {old}",
    "{new} = {old}\n{old} = {decoy}",
    "{new}, other = {old}, {decoy}",
    "other, ({new}, *rest) = {decoy}, ({old}, {decoy})",
    "{new}_pair = ({decoy}, {old})\n{new} = {new}_pair[1]",
    "{new}_table = {{'a': {old}, 'b': {decoy}}}\n{new} = {new}_table['a']",
    "{new}_table = {{'b': {decoy}}}\n{new}_table['a'] = {old}\n{new} = {new}_table['a']",
    "{new}_list = []\n{new}_list.append({old})\n{new} = {new}_list[0]",
    "{new} = [row['a'] for row in [{{'a': {old}, 'b': {decoy}}}]][0]",
    "for other, {new} in zip([{decoy}], [{old}]):\n    pass",
    "def {new}_of(a, b):\n    return b\n{new} = {new}_of({decoy}, {old})",
    "def {new}_of(a={decoy}, b={decoy}):\n    return a, b\n{new}, other = {new}_of(a={old})",
    "def {new}_of(**named):\n    return named['a']\n{new} = {new}_of(a={old}, b={decoy})",
    "def {new}_of():\n    yield {old}\n{new} = next({new}_of())",
    "{new}_of = lambda a, b: a\n{new} = {new}_of({old}, {decoy})",
    "class {new}_box:\n    def __init__(self, a, b):\n        self.a, self.b = a, b\n"
    "    def get(self):\n        return self.a\n{new} = {new}_box({old}, {decoy}).get()",
]


def trail_of(*cells):
    """Of the argument of the call that fails at the end of the last cell."""
    case = Case(failure_of("def refuse(value):\n    raise ValueError(value)", *cells))
    return case.tracer.trace(case.tracer.running()[0].arguments[0])


def chain(links):
    cells = [f"v0 = {WANTED}"]
    for at, (link, starts_a_cell) in enumerate(links):
        code = link.format(old=f"v{at}", new=f"v{at + 1}", decoy=DECOY)
        cells += [code] if starts_a_cell else [f"{cells.pop()}\n{code}"]
    return [*cells, f"assert v{len(links)} == {WANTED}", f"refuse(v{len(links)})"]


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.tuples(st.sampled_from(LINKS), st.booleans()), min_size=1, max_size=6))
def test_a_trail_reaches_the_literal_and_no_other(links):
    trail = trail_of(*chain(links))
    assert [step.origin.source for step in trail.literals(WANTED)] == [f"v0 = {WANTED}"]
    assert trail.literals(DECOY) == []


def test_both_branches_are_followed():
    trail = trail_of("flag = True\nif flag:\n    x = 1\nelse:\n    x = 2", "refuse(x)")
    assert sorted(step.number for step in trail.ends) == [1, 2]


def test_a_write_later_in_a_loop_reaches_its_next_turn():
    trail = trail_of("x = 1\nfor turn in range(2):\n    turn and refuse(x)\n    x = 2")
    assert sorted(step.number for step in trail.ends) == [1, 2]


def test_a_value_that_was_replaced_is_not_mistaken_for_the_present_one():
    trail = trail_of("x = [1]", "y = x", "x = [2]", "refuse(y)")
    [read] = [step for step in trail if step.text == "x"]
    assert read.value == [1]


@pytest.mark.parametrize("cell", ["x = []\nx.append(x)", "def f(n):\n    return f(n - 1) if n else 0\nx = f(3)"])
def test_a_circle_ends(cell):
    assert 1 < len(trail_of(cell, "refuse(x)").steps) < 500


def test_tracing_runs_none_of_the_users_code(capsys):
    loud = "class Loud:\n    @property\n    def size(self):\n        print('ran')\n        return 3\nx = Loud().size"
    [step.value for step in trail_of(loud, "refuse(x)")]
    assert capsys.readouterr().out == "ran\n"
