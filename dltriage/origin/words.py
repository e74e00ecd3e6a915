"""What the user's names say about the role of a value. That is a hint, which the values have to bear out."""

from __future__ import annotations

import ast
import re
from collections.abc import Iterable

from dltriage.history import syntax
from dltriage.origin.steps import Step

_ROLES = {
    "prediction": r"pred\w*|hat|logits?|prob(s|a|as)?",
    "mask": r"masks?|attn|att|attention",
    "segment": r"segments?|segs?|types?|tti",
    "label": r"labels?|targets?|y|yb|ys|tags?|gold|class(es)?|lbls?",
    "position": r"positions?|pos",
}
_FILLER_WORDS = frozenset({"b", "batch", "id", "idx", "index", "input", "self", "tensor", "token", "train", "val"})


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
