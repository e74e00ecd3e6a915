"""`.view` was called on a tensor whose elements are not in order in memory.

`permute`, `transpose`, `expand` and slicing change only how memory is read. `view` cannot merge axes that no longer lie
next to each other. `reshape` gives the same result and copies when it has to, so the patch is safe, unless the code
goes on to write through the view.
"""

import ast

from dltriage.history import syntax
from dltriage.messages import say
from dltriage.origin.steps import Step, Trail
from dltriage.origin.writes import writes_in
from dltriage.patch import changes
from dltriage.probes.pytorch import layout_of
from dltriage.report import Evidence, Finding, Patch
from dltriage.rules.case import Case, origins_of
from dltriage.rules.inquiry.words import place_in_words
from dltriage.rules.rule import CAUSE, Rule

_REORDERING = frozenset("T chunk expand expand_as mT movedim narrow permute split swapaxes t transpose unbind".split())


class ViewNotContiguous(Rule):
    name = "view-not-contiguous"
    group = CAUSE
    rank = 96

    def check(self, case: Case) -> Finding | None:
        operation = case.failure.operation
        if "view size is not compatible" not in case.failure.message or operation is None:
            return None
        trail = case.tracer.trace_in(operation.frame, operation.expression("input"))
        layout, cause, first = layout_of(operation.arguments.get("input")), _reordering(trail), trail.first
        name = first.brief if first else "input"
        evidence = []
        if layout:
            text = say(
                "`{name}` has shape {shape} and strides {strides}.",
                name=name,
                shape=layout.shape,
                strides=layout.strides,
            )
            evidence.append(Evidence(say("Found"), text))
        evidence.append(
            Evidence(say("Needed"), say("`view` can only merge axes that lie next to each other in memory."))
        )
        if cause is None:
            explanation = say("An earlier transpose, permute or slice left it out of order in memory.")
        else:
            explanation = say(
                "`{cause}` in {place} reorders or skips elements without moving them in memory.",
                cause=cause.brief,
                place=place_in_words(cause),
            )
        patch = _patch(case.site if operation.frame.is_users else None, first)
        return Finding(
            self.name,
            "confirmed" if layout and not layout.contiguous else "likely",
            say("`{name}` is not contiguous, so `view` cannot reshape it", name=name),
            explanation,
            say("Use `reshape`, or call `.contiguous()` first."),
            evidence,
            origins_of([cause, case.site]),
            [patch] if patch else [],
        )


def _reordering(trail: Trail) -> Step | None:
    for step in trail:
        node = step.node
        if (step.callee_name or syntax.last_name(node)) in _REORDERING and not isinstance(node, ast.Name):
            return step
        if isinstance(node, ast.Subscript) and any(isinstance(inner, ast.Slice) for inner in ast.walk(node.slice)):
            return step
    return None


def _patch(site: Step | None, operand: Step | None) -> Patch | None:
    if site and isinstance(site.node, ast.Call) and site.callee_name in ("view", "view_as"):
        holder = site.source.parent(site.node)
        if isinstance(getattr(holder, "ctx", None), ast.Store) or syntax.last_name(holder).endswith("_"):
            return None  # the write would go to a copy, and be lost in silence
        change = changes.rename_callee(site.source, site.node, site.callee_name.replace("view", "reshape"))
        kept = isinstance(holder, ast.Assign) and _is_written_through(site, holder)
        return None if kept else changes.make_patch(say("Use `reshape`, which copies when it has to"), [change])
    if operand and not operand.path and isinstance(operand.node, ast.expr):
        text = f"{changes.operand(operand.source, operand.node)}.contiguous()"
        return changes.make_patch(
            say("Make it contiguous first"), [changes.replace(operand.source, operand.node, text)]
        )
    return None


def _is_written_through(site: Step, assignment: ast.Assign) -> bool:
    scope, name = site.scope.function or site.source.tree, syntax.last_name(assignment.targets[0])
    later = [write for write in writes_in(scope, name) if write.after[0] > (assignment.end_lineno or 0)]
    return bool(later) and not later[0].replaces and later[0].argument is None
