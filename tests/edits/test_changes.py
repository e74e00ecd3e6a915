"""An edit parses, does what it says, keeps every comment, and can be taken back exactly."""

import ast
import io
import tokenize

from hypothesis import given, settings
from hypothesis import strategies as st

from dltriage.edits import changes
from dltriage.edits.lines import FileLines, reversed_difference
from dltriage.history.source import Source

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=60)

NUMBERS = st.recursive(
    st.sampled_from(["n", "größe", "7", "-3", "len('(')"]),
    lambda inner: st.one_of(
        st.builds("{} {} {}".format, inner, st.sampled_from("+-*&|"), inner),
        st.builds("({})".format, inner),
        st.builds("({} if n else {})".format, inner, inner),
    ),
    max_leaves=4,
)
CALLS = st.sampled_from(
    [
        "f({0}, {1})",
        "f({0}, {1},)",
        "f(({0}), b=({1}))",
        "f({0},  # first, of (two)\n  {1})",
        "f(\n    {0},  # 第一\n    b={1},  # last)\n)",
        "f(\n    # before\n    {0},\n    # between\n    {1}\n    # after\n)",
    ]
)
PLACES = st.sampled_from(
    [
        "out = {}  # why",
        "# é\nif True:  # always\n    out = {}\n# end",
        "for _ in 'x':\n\t# tabs\n\tout = {}\n",
        "text = 'ü#'; out = {}",
    ]
)
CODE = st.builds(lambda place, call, *given: place.format(call.format(*given)), PLACES, CALLS, NUMBERS, NUMBERS)


def run(text):
    names = {"n": 5, "größe": 11, "f": lambda *given, **named: [*given, *named.values()], "log": []}
    exec(text, names)
    return names


def comments_in(text):
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]


def call_in(text, path=None):
    source = Source(text, cell=1, path=path)
    [call] = [node for node in ast.walk(source.tree) if getattr(getattr(node, "func", None), "id", "") == "f"]
    return source, call, [*call.args, *call.keywords]


def edited(text, mend):
    [edit] = changes.make_patch("", mend).edits
    assert edit.before == text
    assert comments_in(edit.after) == comments_in(text)
    return edit.after


@seeded
@given(CODE, st.integers(-3, 3).filter(bool))
def test_adding_changes_that_value_by_that_much(text, amount):
    source, call, _ = call_in(text)
    first, second = run(text)["out"]
    assert run(edited(text, [changes.add_to(source, call.args[0], amount)]))["out"] == [first + amount, second]


@seeded
@given(NUMBERS, st.sampled_from(["2 * {}", "-{}", "9 - {}", "[{}][0]"]))
def test_an_operation_keeps_its_meaning_in_any_place(number, around):
    text = f"out = {around.format('X')}"
    source = Source(text)
    [place] = [node for node in ast.walk(source.tree) if getattr(node, "id", "") == "X"]
    after = edited(text, [changes.replace_with_operation(source, place, number)])
    assert run(after)["out"] == run(f"X = {number}\n{text}")["out"]


@seeded
@given(CODE)
def test_a_keyword_is_added_last(text):
    source, call, _ = call_in(text)
    assert run(edited(text, changes.set_keywords(source, call, c="'new'")))["out"] == [*run(text)["out"], "new"]


@seeded
@given(CODE, st.sampled_from([0, 1]))
def test_only_one_argument_is_removed(text, at):
    source, _, items = call_in(text)
    after = edited(text, [changes.remove_item(source, items[at], items)])
    assert run(after)["out"] == [run(text)["out"][1 - at]]


@seeded
@given(CODE.filter(lambda text: ";" not in text))
def test_statements_are_put_around_at_the_same_depth(text):
    source, call, _ = call_in(text)
    mend = [changes.insert_before(source, call, "out = 0"), changes.insert_after(source, call, "log.append(out)")]
    assert run(edited(text, mend))["log"] == [run(text)["out"]]


@seeded
@given(CODE, st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-8-sig"]))
def test_a_file_is_restored_byte_for_byte(text, ending, encoding):
    source, call, _ = call_in(text, "train.py")
    [edit] = changes.make_patch("", changes.set_keywords(source, call, c="1")).edits
    original = text.replace("\n", ending).encode(encoding)
    changed = FileLines(original).changed(edit._changes.hunks)
    assert changed.decode(encoding).replace("\r\n", "\n") == edit.after
    assert FileLines(changed).changed(reversed_difference(edit._changes).hunks) == original


def test_there_is_no_patch_of_changes_that_overlap_or_break_the_code():
    source, call, items = call_in("out = f(1, 2)")
    assert changes.make_patch("", [changes.replace(source, call, "3"), changes.replace(source, items[0], "4")]) is None
    assert changes.make_patch("", [changes.replace(source, items[0], "(")]) is None
