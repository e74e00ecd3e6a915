"""An object was made from a class or a constant that has since been redefined.

Running a class's cell again does not change the objects that already exist, and a new value of a constant does not
resize a model, or change the data, that was made from the old one. There is no patch: the card lists the cells to run
again. The rule fires only where the fault lies in the definition that was replaced.
"""

import ast
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from dltriage.causes.general.sides import sides_in
from dltriage.causes.rule import CAUSE, Rule
from dltriage.history import syntax
from dltriage.history.effects import effects_of
from dltriage.history.flow import Flow, Statement, Value, held_by
from dltriage.judge.hypothesis import FITS, STEP, TELLTALE, hypothesis
from dltriage.messages import listing, say, shorten
from dltriage.mismatch.call import call_mismatch_in
from dltriage.mismatch.case import Case, origins_of
from dltriage.mismatch.computation import computation, loss_trail
from dltriage.origin.steps import Step, Trail
from dltriage.probes.objects import class_name, is_a, package_of
from dltriage.report import Evidence, Finding

_SHAPING = ("flatten", "permute", "reshape", "squeeze", "transpose", "unsqueeze", "view")
_SCALARS = (int, float, str, bool, tuple)
_CONSTANTS = (*_SCALARS, list, dict)


@dataclass
class Stale:
    name: str  # the class or constant
    old: Statement
    new: Statement
    holder: Value  # the object that was made from the old one, and is still in use
    made: Statement


class StaleObject(Rule):
    name = "stale-object"
    group = CAUSE

    def check(self, case: Case) -> Finding | None:
        failure = case.failure
        if failure.is_device_assert or not failure.history.executions or not _has_redefinitions(case):
            return None
        flow = Flow(failure.history, lambda module: False)
        stale = next((found for found in _stale_in_use(case, flow) if _is_at_fault(case, found)), None)
        if stale is None:
            return None
        again = [
            stale.made,
            *(found for found in flow.statements[stale.made.order + 1 : -1] if _builds_on(flow, found, stale.holder)),
        ]
        cells = dict.fromkeys(
            say("`In [{cell}]`", cell=found.execution.source.cell)
            for found in again
            if found.position < flow.statements[-1].position
        )
        slots = {
            "object": stale.holder.name,
            "name": stale.name,
            "made": stale.made.execution.source.cell,
            "new": stale.new.execution.source.cell,
        }
        sides = sides_in(case)
        symptom = sides.summary if sides else shorten(failure.error.message, 160).rstrip(".")
        return hypothesis(
            self.name,
            say("`{object}` is stale: it was made from an earlier definition of `{name}`", **slots),
            say(
                "`{object}` was created in `In [{made}]`. `In [{new}]` then redefined `{name}`, which does not change "
                "the old object.",
                **slots,
            ),
            say(
                "Run {cells} again to recreate it, and then this cell, before you change any code.",
                cells=listing(cells),
            ),
            [
                Evidence(say("Symptom"), say("{headline}.", headline=symptom)),
                *(
                    []
                    if isinstance(stale.old.node, ast.ClassDef)
                    else [
                        Evidence(
                            say("Changed"),
                            say(
                                "`{old}` became `{new}`.",
                                old=_step(case, stale.old).brief,
                                new=_step(case, stale.new).brief,
                            ),
                        )
                    ]
                ),
            ],
            origins_of([_step(case, stale.made), _step(case, stale.new), case.site]),
            side="upstream",
            grounds=FITS | STEP | TELLTALE.when(_has_changed_there(case, stale)),
        )


def _has_changed_there(case: Case, stale: Stale) -> bool:
    """Whether the new definition differs from the old in what the failing code went through."""
    if not isinstance(stale.old.node, ast.ClassDef) or _lacks_attribute(case, stale):
        return True
    old, new = (statement.execution.source.segment(statement.node) for statement in (stale.old, stale.new))
    is_added_to = set(old.split("\n")) <= set(new.split("\n"))
    return is_added_to or any(step.origin.source not in new for step in _steps_within(case, stale.old))


def _lacks_attribute(case: Case, stale: Stale) -> bool:
    return isinstance(case.failure.exception, (AttributeError, TypeError)) and stale.name in case.failure.message


def _steps_within(case: Case, statement: Statement) -> list[Step]:
    """Those of a definition that were running, or that made either side of the mismatch."""
    call, sides = call_mismatch_in(case), sides_in(case)
    steps = [*case.tracer.running(), *_sizing(case), *(sides.steps if sides and sides.is_of_a_size else ())]
    steps += case.tracer.trace_object(call.layer) if call.layer is not None else ()
    steps += computation(call, loss_trail(call)) if call.frame_of("backward") else ()
    steps += [step for operand in call.tensors[:2] for step in operand.ancestry if step.callee_name in _SHAPING]
    node, source = statement.node, statement.execution.source
    return [
        step for step in steps if step.source is source and node.lineno < step.origin.line <= (node.end_lineno or 0)
    ]


def _sizing(case: Case) -> Trail:
    sides = sides_in(case)
    return sides.limit.trail if sides and sides.limit else Trail()


def _step(case: Case, statement: Statement) -> Step:
    return Step(statement.node, case.tracer.scope_at(statement.execution.source, statement.node))


def _defined_names(node: ast.stmt) -> set[str]:
    if isinstance(node, ast.ClassDef):
        return {node.name}
    return (
        {name for target in node.targets for name in syntax.names_in(target)} if isinstance(node, ast.Assign) else set()
    )


def _has_redefinitions(case: Case) -> bool:
    """A quick look, before the whole history is analysed."""
    namespace = case.failure.namespace
    owners = [frame.locals.get("self") for frame in case.failure.user_frames]
    owners += [value for value in namespace.values() if is_a(value, "torch.Module", "torch.Dataset")]
    if any(
        package_of(type(owner)) == "__main__" and namespace.get(class_name(owner), type(owner)) is not type(owner)
        for owner in owners
    ):
        return True
    behind = _names_behind(case)
    statements = [node for run in case.failure.history.executions[-200:] if behind for node in run.statements()]
    changed = (name for node in statements for name in _defined_names(node) | effects_of(node).changes)
    names = [name for name in changed if type(namespace.get(name)) in _CONSTANTS]
    return bool({name for name, count in Counter(names).items() if count > 1} & behind)


def _names_behind(case: Case) -> set[str]:
    """The names in the expressions that sized the layer at fault."""
    steps = (step for step in _sizing(case) if not step.path and isinstance(step.node, ast.expr))
    return {name for step in steps for name in syntax.names_in(step.node)}


def _stale_in_use(case: Case, flow: Flow) -> Iterator[Stale]:
    used = held_by(flow.statements[-1].reads) if flow.statements else set()
    for holder in sorted(used, key=lambda value: -value.changers[0].order if value.changers else 0):
        if (
            flow.current.get(holder.name) is not holder
            or not holder.changers
            or type(case.failure.namespace.get(holder.name)) in _SCALARS
        ):
            continue
        made = holder.changers[0]
        for old in made.reads:
            new = flow.current.get(old.name)
            if new is old and (grown := _grown_since(case, old, made)):
                yield Stale(old.name, old.changers[0], grown, holder, made)
            if (
                new is old
                or not new
                or not old.changers
                or not new.changers
                or old.name not in _defined_names(new.changers[0].node)
            ):
                continue
            is_definition = (
                isinstance(old.changers[0].node, ast.ClassDef)
                or type(case.failure.namespace.get(old.name)) in _CONSTANTS
            )
            if is_definition and ast.dump(old.changers[0].node) != ast.dump(new.changers[0].node):
                yield Stale(old.name, old.changers[0], new.changers[0], holder, made)


def _grown_since(case: Case, value: Value, made: Statement) -> Statement | None:
    """The statement that has since changed a list of names, such as the features, in place."""
    items = case.failure.namespace.get(value.name)
    is_names = type(items) is list and all(type(item) is str for item in items)
    later = [found for found in value.changers[1:] if found.position > made.position]
    return later[-1] if is_names and later else None


def _is_at_fault(case: Case, stale: Stale) -> bool:
    if isinstance(stale.old.node, ast.ClassDef):
        is_model = is_a(
            case.failure.namespace.get(stale.holder.name), "torch.Module", "torch.Dataset", "torch.DataLoader"
        )
        return is_model and (_lacks_attribute(case, stale) or _is_blamed(case, stale))
    held = case.failure.namespace.get(stale.holder.name)
    is_data = is_a(held, "torch.DataLoader", "torch.Dataset", "torch.Tensor") and _is_sized_by(case, stale.new)
    return (is_data or is_a(held, "torch.Module")) and stale.name in _names_behind(case)


def _is_blamed(case: Case, stale: Stale) -> bool:
    """The error arose in the old class, or a line of it that has since been changed led to the error."""
    steps, running = _steps_within(case, stale.old), [step.node for step in case.tracer.running()]
    return any(step.node in running for step in steps) or (bool(steps) and _has_changed_there(case, stale))


def _is_sized_by(case: Case, statement: Statement) -> bool:
    """Whether the layer at fault was built after this definition."""
    made = [step for step in _sizing(case) if step.scope.function is None and step.source.cell]
    return bool(made) and all(
        step.order > (statement.execution.source.cell or 0, statement.node.lineno) for step in made[:1]
    )


def _builds_on(flow: Flow, statement: Statement, holder: Value) -> bool:
    """Whether a statement made something that is still in use and holds the stale object, as an optimizer does."""
    made = [
        value for value in statement.changes if flow.current.get(value.name) is value and value.changers[0] is statement
    ]
    in_use = held_by(flow.statements[-1].reads)
    return not statement.trains and any(value in in_use and holder in held_by([value]) for value in made)
