"""What the user's names and expressions say about the role of a value."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable, Sequence

from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.origin.libraries import FILL_KEYWORDS, FILLERS
from dltriage.origin.steps import Step

_ROLES = {
    "mask": r"masks?|attn|att|attention",
    "segment": r"segments?|segs?|types?|tti",
    "label": r"labels?|targets?|y|yb|ys|tags?|gold|class(es)?|lbls?",
    "position": r"positions?|pos",
}
_FILLER_WORDS = frozenset({"b", "batch", "id", "idx", "index", "input", "self", "tensor", "token", "train", "val"})
# Expressions that only give a number another name.
_NAMING = (ast.Name, ast.arg, ast.alias, ast.Attribute, ast.Subscript, ast.ClassDef, ast.Dict, ast.Call)
_MARKER_NAME = re.compile(r"pad|ignor|void|mask|skip", re.IGNORECASE)


def words_of(name: str) -> list[str]:
    return [word.lower() for word in re.findall(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+", name)]


def role_of(name: str) -> str:
    """A key that is equal for names of the same thing: `segment_ids` and `token_type_ids`, `users` and `user_id`."""
    words = words_of(name)
    for role, pattern in _ROLES.items():
        if any(re.fullmatch(pattern, word) for word in words):
            return f"decoder {role}" if "decoder" in words else role
    stems = [word.removesuffix("s") for word in words]
    return " ".join(stem for stem in stems if stem not in _FILLER_WORDS) or ("ids" if words else "")


def spoken_name(node: ast.AST | None) -> str:
    """The variable, key or attribute that an expression is about: `mask` for `batch["mask"].to(device)`."""
    while node is not None:
        if isinstance(node, ast.Subscript):
            if name := syntax.string(node.slice):
                return name
            node = node.value
        elif isinstance(node, ast.Call):
            is_method = isinstance(node.func, ast.Attribute) and syntax.root_name(node) not in ("torch", "np", "F")
            is_method = is_method or isinstance(getattr(node.func, "value", None), ast.Call)
            node = getattr(node.func, "value", None) if is_method else next(iter(node.args), None)
        elif isinstance(node, ast.Attribute) and node.attr in ("values", "data", "T", "iloc", "loc"):
            node = node.value
        else:
            return syntax.last_name(node)
    return ""


def names_on(steps: Iterable[Step]) -> list[str]:
    names = (spoken_name(step.node) for step in steps if step.source.is_users)
    return [name for name in dict.fromkeys(names) if name and name != "self"]


def packs(node: ast.AST | None) -> bool:
    """Whether an expression makes a sample, or a dataset, of its items."""
    return isinstance(node, (ast.Tuple, ast.Dict)) or syntax.callee_name(node) in ("TensorDataset", "zip")


def filling_step(literal: Step) -> Step | None:
    """The expression through which a number is put among the data as padding or as a marker, if it is."""
    for step in literal.route():
        holder = step.source.parent(step.node)
        call = step.source.parent(holder) if isinstance(holder, ast.keyword) else holder
        if isinstance(holder, ast.keyword) and holder.arg in FILL_KEYWORDS:
            return step
        if isinstance(call, ast.Call) and syntax.callee_name(call) in (*FILLERS, "append") and step.node in call.args:
            return step
        if isinstance(holder, ast.IfExp) or _is_padding_list(step, literal):
            return step
        if step.write and step.write.into and not step.write.replaces and step.write.target is not None:
            return step
        if isinstance(holder, ast.BinOp) and isinstance(holder.op, ast.Mult) and "ones" in step.source.segment(holder):
            return step
        if step.parent and not isinstance(step.parent.node, _NAMING):
            break
    return None


def _is_padding_list(step: Step, literal: Step) -> bool:
    """`[-1] * n`, or a lone `[-100]` joined to other labels. A lone `[99]` is only data."""
    holder = step.source.parent(step.node)
    if not isinstance(holder, ast.List) or len(holder.elts) != 1:
        return False
    outer = step.source.parent(holder)
    repeated = isinstance(outer, ast.BinOp) and isinstance(outer.op, ast.Mult)
    marks = (literal.number or 0) < 0 or is_named_marker(literal) or step is not literal
    return repeated or (marks and not isinstance(outer, ast.List))


def is_fallback(filler: Step) -> bool:
    """Whether a filler stands for "not found" or "missing", as in `vocab.get(word, -1)`."""
    holder = filler.source.parent(filler.node)
    if isinstance(holder, ast.keyword):
        return holder.arg in ("unknown_value", "default", "encoded_missing_value")
    if isinstance(holder, ast.IfExp):
        return any(isinstance(sign, (ast.In, ast.NotIn)) for sign in getattr(holder.test, "ops", []))
    return syntax.callee_name(holder) in ("get", "fillna")


def gives_minus_one(step: Step) -> bool:
    is_codes = isinstance(step.node, ast.Attribute) and step.node.attr == "codes"
    return is_codes or step.callee_name in ("factorize", "get_indexer")


def silent_encoder_in_words(encoder: Step) -> str:
    return say(
        "`{code}` in {place} gives -1 to every value that is missing or not among its known categories.",
        code=encoder.brief,
        place=place_in_words(encoder),
    )


def is_named_marker(literal: Step) -> bool:
    return bool(_MARKER_NAME.search(literal.variable or ""))


def place_in_words(step: Step) -> str:
    """Where a step is, in a sentence: "`collate` (In [4] line 3)"."""
    origin = step.origin
    if origin.path:
        where = say("{file} line {line}", file=origin.path.replace("\\", "/").rpartition("/")[2], line=origin.line)
    else:
        where = say("In [{cell}] line {line}", cell=origin.cell or " ", line=origin.line)
    function = step.source.enclosing(step.node, ast.FunctionDef)
    if function is None:
        return where if origin.path else say("`In [{cell}]` line {line}", cell=origin.cell or " ", line=origin.line)
    holder = step.source.parent(function)
    name = f"{holder.name}.{function.name}" if isinstance(holder, ast.ClassDef) else function.name
    return say("`{function}` ({place})", function=name, place=where)


def rows_in_words(rows: Sequence[object]) -> str:
    return say("row {rows}", rows=rows[0]) if len(rows) == 1 else say("rows {rows}", rows=listing(rows))


def span_in_words(low: float, high: float) -> str:
    return (
        number_in_words(low)
        if low == high
        else say("{low} to {high}", low=number_in_words(low), high=number_in_words(high))
    )


def number_in_words(value: float) -> str:
    return str(int(value)) if abs(value) < 1e15 and value == int(value) else f"{value:.4g}"
