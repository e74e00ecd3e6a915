"""Numbers that are put among the data to mean "padding", "ignore" or "unknown"."""

from __future__ import annotations

import ast
import re

from dltriage.history import syntax
from dltriage.origin.libraries import FILL_KEYWORDS, FILLERS
from dltriage.origin.steps import Step

NAN_AS_INTEGER = -(2**63)
# Expressions that only give a number another name.
_NAMING = (ast.Name, ast.arg, ast.alias, ast.Attribute, ast.Subscript, ast.ClassDef, ast.Dict, ast.Call)
_MARKER_NAME = re.compile(r"pad|ignor|void|mask|skip", re.IGNORECASE)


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


def is_named_marker(literal: Step) -> bool:
    """Given to a library as one. A name of the user's counts only for a number that is usual as a marker."""
    is_keyword = isinstance(literal.source.parent(literal.node), ast.keyword)
    is_usual = literal.number in (255, *range(-100, 1))
    return bool(_MARKER_NAME.search(literal.variable or "")) and (is_keyword or is_usual)
