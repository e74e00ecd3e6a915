"""A function, an operator, an option or a key stands where its close relative was meant."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterator

from dltriage.causes.repairs.scope import Scopes, likeness_of
from dltriage.causes.repairs.suspects import Suspect
from dltriage.edits.changes import Change, operand
from dltriage.history import syntax
from dltriage.judge.repair import Repair
from dltriage.messages import say

# Each with what an error that comes of mixing them up is about.
_FAMILIES = {
    "shape": "squeeze unsqueeze, cat stack, concatenate stack, view permute, reshape permute, append extend, "
    "expand repeat, mm bmm matmul, hstack vstack, CrossEntropyLoss BCEWithLogitsLoss MSELoss",
    "dtype": "long float, double float, int long, float64 float32, float32 long, int64 float32, int32 int64, "
    "LongTensor FloatTensor, Tensor tensor, CrossEntropyLoss BCEWithLogitsLoss MSELoss",
    "type": "max argmax, min argmin, GRU LSTM, size dim, append extend, items values, permute transpose",
    "values": "BCELoss BCEWithLogitsLoss, loc iloc, binary_cross_entropy binary_cross_entropy_with_logits",
    "other": "view reshape, loc iloc, GRU LSTM",
}
_OPTIONS = {"np": "pt", "tf": "pt", "none": "mean", "valid": "same", "L": "RGB", "RGBA": "RGB", "RGB": "L"}
_OPERATORS: dict[type[ast.operator], tuple[str, dict[str, float]]] = {
    ast.Mult: ("*", {"@": 1.3, "+": 2.6}),
    ast.MatMult: ("@", {"*": 2.0}),
    ast.Div: ("/", {"//": 0.9}),
    ast.Add: ("+", {"-": 2.4, "*": 1.9}),
    ast.Sub: ("-", {"+": 2.0}),
}


def repairs(suspect: Suspect, scopes: Scopes) -> Iterator[Repair]:
    node = suspect.node
    if isinstance(node, ast.Attribute) and suspect.is_read:
        for name, cost in _relatives(suspect, node):
            yield suspect.becoming(suspect.text.removesuffix(node.attr) + name, cost, name)
    if isinstance(node, ast.Constant) and type(node.value) is bool:
        keyword = f"{suspect.holder.arg}=" if isinstance(suspect.holder, ast.keyword) else ""
        slots = {"old": f"{keyword}{node.value}", "new": f"{keyword}{not node.value}"}
        claim = say("`{old}` stands where `{new}` belongs", **slots)
        if keyword not in ("shuffle=", "strict=", "drop_last=", "ignore_mismatched_sizes="):
            repair = suspect.becoming(str(not node.value), 1.3, slots["new"], claim)
            repair.title = say("Write `{new}` in the place of `{old}`", **slots)
            repair.only_points = not _is_a_librarys_switch(suspect)
            yield repair.supported(not node.value and _is_on_elsewhere(suspect))
    yield from _with_more_room(suspect)
    if word := syntax.string(node):
        for other, cost in _other_words(suspect, word):
            repair = suspect.becoming(suspect.text.replace(word, other), cost)
            repair.is_guess = cost > 1.0
            yield repair.supported(not repair.is_guess)
    if isinstance(node, ast.BinOp) and type(node.op) in _OPERATORS:
        yield from _other_operators(suspect, node)


def _with_more_room(suspect: Suspect) -> Iterator[Repair]:
    """A narrow integer that has wrapped round, and Python's `randint`, which also draws its upper end."""
    node, leads = suspect.node, suspect.scene.leads
    word = syntax.string(node) or getattr(node, "attr", "")
    if word in ("int8", "int16") and min(leads.offenders, default=0) < -1:
        yield suspect.becoming(suspect.text.replace(word, "int64"), 0.5).supported()
    if suspect.text == "random.randint" and isinstance(call := suspect.holder, ast.Call) and len(call.args) == 2:
        if leads.offenders == [suspect.of(call.args[1]).number]:
            claim = say("`random.randint` includes its upper end, {value}", value=leads.offenders[0])
            yield suspect.becoming("random.randrange", 0.3, claim=claim).supported()


def _other_words(suspect: Suspect, word: str) -> Iterator[tuple[str, float]]:
    """For one that the error quotes, the keys and options that there are. For a key, the one that the error misses."""
    is_a_lookup = suspect.scene.leads.whole_error.startswith("KeyError")  # that is mended where it is looked up
    message, holder = suspect.scene.leads.message, suspect.holder
    if re.search(rf"(?<!\w){re.escape(word)}(?!\w)", message):
        keys = suspect.of(holder.value).parts if isinstance(holder, ast.Subscript) else {}
        known = {key for key in (*keys, *re.findall(r"['\"](\w+)['\"]", message)) if type(key) is str}
        near = [other for other in sorted(known) if word not in keys and _is_misspelt(word, other)]
        yield from ((other, 1.2 - likeness_of(word, other)) for other in near)
    elif isinstance(holder, ast.Dict) and suspect.node in holder.keys and not is_a_lookup:
        missed = {*re.findall(r"\w{4,}", message[:400])} - {*map(syntax.string, holder.keys)}
        yield from ((other, 1.2 - likeness_of(word, other)) for other in sorted(missed) if _is_misspelt(word, other))
    if word in _OPTIONS and (isinstance(holder, ast.keyword) or syntax.callee_name(holder) == "convert"):
        yield _OPTIONS[word], 1.2 + suspect.scene.cost_of_topic("shape", "scalar", "type") + 0.8 * (word == "RGB")


def _is_on_elsewhere(suspect: Suspect) -> bool:
    """In every other call of the same function that gives this switch."""
    own, call = suspect.holder, suspect.source.enclosing(suspect.node, ast.Call)
    if not isinstance(own, ast.keyword) or not own.arg:
        return False
    calls = (node for _, node in suspect.scene.nodes if isinstance(node, ast.Call) and node is not call)
    given = (syntax.keyword(node, own.arg) for node in calls if syntax.callee_name(node) == syntax.callee_name(call))
    return {getattr(word.value, "value", None) for word in given if word} == {True}


def _is_a_librarys_switch(suspect: Suspect) -> bool:
    """One of the user's own may mean anything, such as which split to take."""
    called = syntax.callee_name(suspect.source.enclosing(suspect.node, ast.Call))
    own = (node.name for _, node in suspect.scene.nodes if isinstance(node, (ast.ClassDef, ast.FunctionDef)))
    return bool(called) and called not in own


def _relatives(suspect: Suspect, node: ast.Attribute) -> Iterator[tuple[str, float]]:
    for topic, families in _FAMILIES.items():
        for family in (family for family in map(str.split, families.split(", ")) if node.attr in family):
            cost = (
                (0.8 if topic == "dtype" else 1.3)
                + 0.8 * node.attr.endswith("Loss")
                + suspect.scene.cost_of_topic(topic) / 3
            )
            is_torchs = syntax.root_name(node) == "torch"  # there it is only another name of `cat`
            yield from (
                (other, cost) for other in family if other != node.attr and not (is_torchs and other == "concatenate")
            )
    if found := re.fullmatch(r"(\w+?)([123])d", node.attr):
        yield from ((f"{found[1]}{rank}d", 0.9) for rank in "12" if rank != found[2])
    for name in suspect.scene.sightings.nearest.get(node.attr, ()) if not suspect.seen.kind else ():
        if _is_misspelt(node.attr, name):
            yield name, 3.0 * (1.0 - likeness_of(node.attr, name))


def _is_misspelt(word: str, meant: str) -> bool:
    """`val_loss` for `loss`, or `fc2` for `fc1`, is another thing that is missing."""
    has_same_digits = re.findall(r"\d+", word) == re.findall(r"\d+", meant)
    return word != meant and has_same_digits and likeness_of(word, meant) >= 0.8


def _other_operators(suspect: Suspect, node: ast.BinOp) -> Iterator[Repair]:
    source, (sign, others) = suspect.source, _OPERATORS[type(node.op)]
    sides = suspect.of(node.left), suspect.of(node.right)
    are_sizes, are_matrices = all(side.kind == "int" for side in sides), all(len(side.shape) > 1 for side in sides)
    at = source.text.find(sign, source.offsets(node.left)[1], source.offsets(node.right)[0])
    if (
        sign == "@"
        and are_matrices
        and sides[0].shape == sides[1].shape
        and ast.dump(node.left) != ast.dump(node.right)
    ):
        product = f"({operand(source, node.left)} * {operand(source, node.right)}).sum(-1)"
        claim = say("`@` is a product of matrices, where a dot product for each row is needed")
        yield suspect.becoming(product, 1.2, claim=claim)
    for other, cost in others.items() if at >= 0 and not syntax.string(node.left) else ():
        is_about_it = other != "//" or "float" in suspect.scene.leads.message
        if is_about_it and (are_matrices if "@" in (sign, other) else are_sizes):
            start = source.offsets(node)[0]
            repair = suspect.becoming(suspect.text[: at - start] + other + suspect.text[at - start + 1 :], cost)
            repair.changes = [Change(source, at, at + 1, other, repair.changes[0].possible)]
            repair.makes_room = are_sizes and other != "//"
            repair.only_points = repair.makes_room and not suspect.shapes_a_model
            yield repair
