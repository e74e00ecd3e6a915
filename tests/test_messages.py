"""Messages must be ready for translation: whole literal sentences, with named slots."""

import ast
import string
from pathlib import Path

import dltriage
from dltriage.messages import listing, say, shorten

CALLS = [
    (f"{path.name}:{node.lineno}", node)
    for path in Path(dltriage.__file__).parent.rglob("*.py")
    for node in ast.walk(ast.parse(path.read_text()))
    if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "say"
]


def test_every_template_is_a_literal():
    assert len(CALLS) > 100
    assert [place for place, call in CALLS if not isinstance(call.args[0], ast.Constant)] == []


def test_every_slot_is_named_and_filled():
    for place, call in CALLS:
        slots = {name for _, name, _, _ in string.Formatter().parse(call.args[0].value) if name is not None}
        given = {keyword.arg for keyword in call.keywords}
        assert all(slot.isidentifier() for slot in slots), place
        assert None in given or slots == given, place


def test_braces_in_a_value_stay_text():
    assert say("`{name}` is empty", name="{x.__class__}") == "`{x.__class__}` is empty"


def test_lists_and_long_text_are_cut():
    assert [listing(range(count), most=3) for count in (1, 2, 5)] == ["0", "0 and 1", "0, 1, 2 and 2 more"]
    assert shorten("one\n  two three", 8) == "one two…"
