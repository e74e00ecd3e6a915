"""The other side of a mismatch: which table, head or tensor sets the limit, and where it got its size."""

from __future__ import annotations

import ast
from dataclasses import dataclass, field
from typing import Any

from dltriage.capture.operation import Operation
from dltriage.history import syntax
from dltriage.libraries import huggingface
from dltriage.mismatch.case import Case
from dltriage.origin import relatives
from dltriage.origin.naming import name_of, running_models
from dltriage.origin.steps import Step, Trail
from dltriage.origin.tracer import Tracer
from dltriage.probes.objects import UNKNOWN, attribute, class_name, is_a, is_trusted
from dltriage.probes.operators import Check
from dltriage.probes.tensors import is_module, output_size, submodules

_MIXES_COLUMNS = frozenset({"bmm", "cdist", "cosine_similarity", "einsum", "linear", "matmul", "mm"})
_PASSES_ON = (ast.Name, ast.arg, ast.alias, ast.Attribute, ast.Subscript, ast.ClassDef, ast.Dict, ast.IfExp)


@dataclass
class Limit:
    name: str  # in the user's terms
    size: int
    trail: Trail = field(default_factory=Trail)
    layer: Any = None
    setting: str | None = None  # the constructor argument or config entry that sizes it
    model: Any = None  # the transformers model whose config does
    scores: Trail = field(default_factory=Trail)  # whose shape is the limit, where no layer sets that

    @property
    def setter(self) -> Step | None:
        """The expression that gives the size: a literal, a `len(...)`, a sum."""
        ends = [step for step in self.trail if _gives_a_size(step)]
        measured = [step for step in ends if step.equals(self.size)]
        measured += [step for step in self.trail if _is_library_size(step) and step.equals(self.size)]
        return next(iter(measured or [step for step in ends if step.value is UNKNOWN]), None)

    @property
    def maker(self) -> Step | None:
        """The call that made the layer, model or config."""
        calls = [step for step in self.trail if step.path and step.callee_name and _is_maker(step)]
        return next((step for step in reversed(calls) if not step.write or step.write.replaces), None)

    @property
    def listed_by(self) -> Step | None:
        """`len(names)`. Another size in its place would hide that the data is not what the list says."""
        setter = self.setter
        names = setter.arguments[0].value if setter and setter.callee_name == "len" and setter.arguments else None
        return setter if type(names) is list and all(type(name) is str for name in names) else None

    @property
    def is_pretrained(self) -> bool:
        return any(
            step.callee_name in ("from_pretrained", "pipeline") and step.path[:1] == ("config",) for step in self.trail
        )

    @property
    def is_of_positions(self) -> bool:
        """Whether it is a library's table for the places in a sequence."""
        table = self.name.rpartition(".")[2]
        return self.model is not None and (table.startswith(("pos", "embed_pos")) or table == "wpe")

    @property
    def origins(self) -> list[Step | None]:
        return [self.setter, self.maker]


def _gives_a_size(step: Step) -> bool:
    if step.path or not isinstance(step.node, ast.expr):
        return False
    is_end = not _only_passes_on(step) or not any(inner.source.is_users for inner in step.children)
    return is_end and all(_only_passes_on(later) for later in step.route() if later is not step)


def _is_library_size(step: Step) -> bool:
    """`tokenizer.vocab_size`: a library computes it, so the trail behind it holds no number."""
    node = step.node
    return (
        isinstance(node, ast.Attribute) and not step.path and huggingface.is_tokenizer(step.scope.evaluate(node.value))
    )


def _only_passes_on(step: Step) -> bool:
    returns = isinstance(step.node, ast.Call) and any(inner.scope is not step.scope for inner in step.children)
    return bool(step.path) or returns or isinstance(step.node, _PASSES_ON)


def _is_maker(step: Step) -> bool:
    name = step.callee_name
    return name.startswith("from_") or name == "pipeline" or name[:1].isupper()


def limit_of(tracer: Tracer, operation: Operation, check: Check) -> Limit:
    size = int(check.bounds.high) + 1 if check.bounds.high < float("inf") else 0
    owner = operation.frame.locals.get("self")
    if is_a(owner, "torch.Embedding", "torch.EmbeddingBag"):
        return table_limit(tracer, owner, size)
    written = operation.expression(check.bounded_by or "")
    trail = tracer.trace_in(operation.frame, written)
    measured = next((found for step in trail if (found := _measured_tensor(step))), None)
    if check.bounded_by == "num_classes" and measured:
        head = head_limit(tracer, tracer.trace(measured))
        return head if head and head.size == size else Limit("num_classes", size)
    if check.bounded_by == "num_classes":
        return Limit("num_classes", size, trail, setting="num_classes")
    if operation.operator.family == "label" and (head := head_limit(tracer, trail)):
        return head if head.size == size else Limit(_first_text(trail), size, scores=trail)
    return Limit(
        _first_text(trail) or (operation.frame.source.segment(written) if written and operation.frame.source else ""),
        size,
        scores=trail if operation.operator.family == "label" else Trail(),
    )


def _measured_tensor(step: Step) -> Step | None:
    """`logits` in `logits.shape[1]` or `logits.size(1)`."""
    node = getattr(step.node, "func", step.node)
    is_size = isinstance(node, ast.Attribute) and node.attr in ("shape", "size")
    return Step(node.value, step.scope) if is_size and isinstance(node, ast.Attribute) else None


def _first_text(trail: Trail) -> str:
    first = trail.first
    return "" if first is None else first.brief


def table_limit(tracer: Tracer, layer: Any, size: int) -> Limit:
    name = name_of(tracer, layer)
    for model in running_models(tracer):
        is_ours = any(module is layer for _, module in submodules(model)) and is_trusted(model)
        if is_ours and (found := huggingface.setting_that_sizes(model, size, _table_settings(name.rpartition(".")[2]))):
            return Limit(name, size, tracer.trace_object(model, ("config", found[0])), layer, found[0], model)
    return Limit(name, size, tracer.trace_object(layer, ("num_embeddings",)), layer, "num_embeddings")


def _table_settings(table: str) -> tuple[str, ...]:
    if "type" in table or "segment" in table:
        return ("type_vocab_size",)
    if "pos" in table or table == "wpe":
        return ("max_position_embeddings", "max_target_positions")
    return ("vocab_size",)


def head_limit(tracer: Tracer, logits: Trail) -> Limit | None:
    """The layer that made the scores on this trail."""
    for model in running_models(tracer)[:1]:
        if is_trusted(model) and (logits.first is None or not logits.steps[0].source.is_users):
            return _model_head(tracer, model)
    for step in logits.steps:
        if any(
            later.callee_name in _MIXES_COLUMNS or isinstance(getattr(later.node, "op", None), ast.MatMult)
            for later in step.route()
        ):
            continue
        made_by = step.callee if is_module(step.callee) and not any(True for _ in step.children) else None
        if made_by is not None and huggingface.is_pretrained_model(made_by):
            return _model_head(tracer, made_by)
        layers = [module for _, module in submodules(made_by) if output_size(module)] if made_by is not None else []
        if layers and (found := output_size(layers[-1])):
            trail = tracer.trace_object(layers[-1], (found[0],))
            return Limit(name_of(tracer, layers[-1]), found[1], trail, layers[-1], found[0])
    return None


def _model_head(tracer: Tracer, model: Any) -> Limit | None:
    kind = class_name(model)
    speaks = any(word in kind for word in ("LM", "Generation", "CTC"))
    found = huggingface.setting(model, "vocab_size" if speaks else "num_labels")
    if found is None or "MultipleChoice" in kind or "QuestionAnswering" in kind:
        return None
    return Limit(
        name_of(tracer, model), found[1], tracer.trace_object(model, ("config", found[0])), model, found[0], model
    )


def counted_expression(setter: Step) -> ast.expr | None:
    """`x` where a size counts the distinct values of `x`: `x.nunique()`, `len(set(x))`, `len(np.unique(x))`."""
    node = setter.node
    if isinstance(node, ast.BinOp) and syntax.number(node.right) is not None:
        node = node.left
    if not isinstance(node, ast.Call):
        return None
    if syntax.callee_name(node) == "nunique" and isinstance(node.func, ast.Attribute):
        return node.func.value
    inner = node.args[0] if syntax.callee_name(node) == "len" and node.args else None
    if isinstance(inner, ast.Call) and syntax.callee_name(inner) in ("set", "unique"):
        return inner.args[0] if inner.args else getattr(inner.func, "value", None)
    return None


def padding_row(limit: Limit) -> int | None:
    row = attribute(limit.layer, "padding_idx")
    return row if type(row) is int else None


def setting_of(case: Case, layer: Any, setting: str) -> Limit:
    """A constructor argument of a live layer, with its trail."""
    size = attribute(layer, setting)
    size = size[-1] if type(size) is tuple else size
    return Limit(name_of(case.tracer, layer), size, case.tracer.trace_object(layer, (setting,)), layer, setting)


def constructor_of(case: Case, layer: Any) -> Step | None:
    calls = case.tracer.trace_object(layer).calls(class_name(layer))
    return next((call for call in calls if not call.path), None)


def own_size(case: Case, limit: Limit) -> Step | None:
    """The furthest place back at which the size can change without changing anything else."""
    setter = limit.setter
    route = [step for step in (setter.route() if setter else ()) if step.source.is_users and not step.path]
    written = [step for step in reversed(route) if isinstance(step.node, ast.expr)]
    return next((step for step in written[:-1] if not relatives.is_read_once(case.tracer, step)), setter)
