"""The graph is cut between some layers and the loss.

`detach`, `.data`, `torch.tensor(...)`, `.item()` and a trip through NumPy give values without a history, and `argmax`
and rounding have no slope. The layers before that stay as they were made. The patch keeps the value a tensor. Trained
weights that are only detached are taken to be frozen on purpose.
"""

import ast
import re
from typing import Any

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import listing, say, shorten
from dltriage.report import Finding

_LEAVING = ("data", "detach", "item", "numpy", "requires_grad_")
_ENTERING = ("FloatTensor", "Tensor", "Variable", "as_tensor", "from_numpy", "tensor")
_IN_TORCH = {"array": "stack", "concatenate": "cat", "power": "pow", "expand_dims": "unsqueeze"}


class GraphCutInTraining(SymptomRule):
    name = "gradient-cut-off"
    kinds = ("cut",)

    def explain(self, seen: Seen) -> Finding:
        line = seen.at("cut")
        slots = {"layers": listing((f"`{name}`" for name in seen["layers"]), 3), "name": seen["name"]}
        slots["code"] = shorten(_whole_chain(line).text, 60) if line else seen["name"]
        mend = _kept_in_the_graph(line) if line and seen["name"] in (*_LEAVING, *_ENTERING) else []
        if line and seen["name"] == "no_grad":
            line, mend = _switched_on(line)
            slots["code"] = shorten(line.text.partition("\n")[0], 60)
        return self.finding(
            say("`{name}` cuts the graph, so no gradient reaches {layers}", **slots),
            say(
                "The optimizer holds these weights, and they never learn: no gradient can pass back through `{code}`.",
                **slots,
            ),
            say("Keep the value a tensor in the graph, with torch's own differentiable functions."),
            [line, seen.at("backward")],
            [changes.make_patch(say("Keep the value in the graph"), mend, say("these layers are meant to learn"))],
            may_be_meant=seen["name"] in ("detach", "no_grad") and "numpy" not in slots["code"],
        )


def _switched_on(line: Line) -> tuple[Line, list[Change]]:
    """The `with` or the decorator that turns gradients off around it."""
    for outer in line.source.ancestors(line.node):
        heads = [item.context_expr for item in getattr(outer, "items", ())] + getattr(outer, "decorator_list", [])
        for head in (node for node in heads if re.search("no_grad|inference_mode", ast.unparse(node))):
            if isinstance(outer, ast.With):
                return line.to(head), [changes.unnest(line.source, outer)] * (len(heads) == 1)
            start, end = line.source.offsets(head)
            return line.to(head), [Change(line.source, line.source.text.rfind("\n", 0, start) + 1, end + 1, "")]
    return line, []


def _whole_chain(line: Line) -> Line:
    node = line.node
    while isinstance(outer := line.source.parent(node), ast.Attribute) or getattr(outer, "func", None) is node:
        node = outer
    return line.to(node)


def _kept_in_the_graph(line: Line) -> list[Change]:
    """Its statement, and the later ones of its block that compute with what that gave, until it is a tensor again."""
    source, first = line.source, line.statement
    block = getattr(source.parent(first), "body", [first])
    is_in_numpy, tainted, found = ".numpy()" in line.to(first).text, set[str](), []
    for statement in block[block.index(first) :] if first in block else [first]:
        value = getattr(statement, "value", None)
        if value is not None and (
            statement is first or (syntax.names_in(value) & tainted and not isinstance(statement, ast.AugAssign))
        ):
            is_back = any(syntax.callee_name(node) in _ENTERING for node in ast.walk(value))
            if statement is first or is_back or (is_in_numpy and isinstance(statement, (ast.Assign, ast.Return))):
                found += _without_leaving(line.to(value))
                tainted = (
                    set()
                    if is_back
                    else tainted | {syntax.last_name(name) for name in getattr(statement, "targets", ())}
                )
    return found


def _without_leaving(line: Line) -> list[Change]:
    def text_of(node: Any) -> str:
        method = node.func if isinstance(node, ast.Call) else node
        name = syntax.last_name(method)
        is_trip = name == "cpu" and ".numpy" in line.text
        if (
            isinstance(method, ast.Attribute)
            and (name in _LEAVING or is_trip)
            and (node is not method or name == "data")
        ):
            if name != "data" or syntax.last_name(method.value) != "self":
                return (
                    text_of(method.value) if isinstance(method.value, changes.ATOMS) else f"({text_of(method.value)})"
                )
        if isinstance(node, ast.Call) and name in _ENTERING and node.args:
            inner = node.args[0]
            return f"torch.stack({text_of(inner)})" if _is_a_list(line.to(inner)) else text_of(inner)
        if isinstance(node, ast.Attribute) and syntax.last_name(node.value) in ("np", "numpy"):
            return f"torch.{_IN_TORCH.get(node.attr, node.attr)}"
        text, start = line.to(node).text, line.source.offsets(node)[0]
        parts = [part for child in ast.iter_child_nodes(node) for part in _expressions(child)]
        for part in sorted(parts, key=line.source.offsets, reverse=True):
            low, high = line.source.offsets(part)
            text = text[: low - start] + text_of(part) + text[high - start :]
        return text

    new = text_of(line.node)
    new = new.replace("axis=", "dim=") if "np." in line.text else new
    return [changes.replace(line.source, line.node, new)] if new != line.text else []


def _is_a_list(line: Line) -> bool:
    scope = line.source.function_of(line.node) or line.source.tree
    bound = (node for node in ast.walk(scope) if isinstance(node, ast.Assign))
    values = [line.node, *(node.value for node in bound if line.to(node.targets[0]).text == line.text)]
    return any(isinstance(value, (ast.List, ast.ListComp)) for value in values)


def _expressions(node: ast.AST) -> list[ast.AST]:
    if isinstance(node, ast.expr):
        return [] if isinstance(node, ast.JoinedStr) else [node]
    return [part for child in ast.iter_child_nodes(node) for part in _expressions(child)]
