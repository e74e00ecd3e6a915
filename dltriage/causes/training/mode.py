"""The model trains in eval mode, or is evaluated in train mode.

An evaluation that calls `eval()` leaves the model so, and training goes on without dropout and with frozen batch
statistics. Without `eval()`, scores are noisy, and batch norm learns from the validation data. A part of a model that
is kept in eval mode, and sampling with dropout, are left alone.
"""

import ast
import re

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.edits.changes import Change
from dltriage.history import syntax
from dltriage.messages import listing, say
from dltriage.report import Finding


class WrongMode(SymptomRule):
    name = "wrong-mode"
    kinds = ("evaluates-in-train-mode", "trains-in-eval-mode")

    def explain(self, seen: Seen) -> Finding:
        training, switch, evaluation = seen.call_at("training"), seen.at("switch"), seen.call_at("model")
        slots = {"model": seen["model"], "layers": listing(seen["layers"])}
        if seen.symptom.kind == "trains-in-eval-mode":
            return self.finding(
                say("`{model}` goes on training in eval mode", **slots),
                say(
                    "`.eval()` switched it for an evaluation, and no `.train()` switches it back. So its {layers} no "
                    "longer act as in training.",
                    **slots,
                ),
                say("Call `.train()` at the start of every epoch."),
                [switch, _outside(training, switch), training],
                [
                    changes.make_patch(
                        say("Switch back to train mode"),
                        _switched(training, switch, "train"),
                        say("all of the model is meant to train"),
                    )
                ],
            )
        back = [] if switch and _are_in_one_loop(switch, evaluation) else _switched(training, evaluation, "train")
        mend = _switched(evaluation, training, "eval")
        return self.finding(
            say("`{model}` is evaluated in train mode", **slots),
            say(
                "No `.eval()` comes before it, so its {layers} still act as in training, and the validation scores "
                "are noisy or wrong.",
                **slots,
            ),
            say("Call `.eval()` before an evaluation, and `.train()` after it."),
            [evaluation, _outside(evaluation, training), training],
            [
                changes.make_patch(
                    say("Evaluate in eval mode"),
                    [*mend, *back] if mend else [],
                    say("dropout is not meant to be sampled"),
                )
            ],
            may_be_meant=True,
        )


def _outside(line: Line | None, other: Line | None) -> Line | None:
    """The outermost loop or `with` around it that is not around the other too, or else its own statement."""
    if line is None:
        return None
    found, shared = line.statement, set(other.source.ancestors(other.node)) if other else set()
    for outer in line.source.ancestors(found):
        is_an_epoch = isinstance(found, ast.For) and isinstance(outer, (ast.For, ast.While))
        if outer in shared or is_an_epoch or isinstance(outer, (ast.FunctionDef, ast.Module)):
            break
        found = outer if isinstance(outer, (ast.For, ast.With)) and _has_no_other_call(outer, line) else found
    return line.to(found)


def _has_no_other_call(loop: ast.AST, line: Line) -> bool:
    """A loop over steps may evaluate now and then, in a function of the user's."""
    defined = {node.name for node in ast.walk(line.source.tree) if isinstance(node, ast.FunctionDef)}
    is_single = not any(isinstance(node, ast.For) and node is not loop for node in ast.walk(loop))
    calls = {syntax.callee_name(node) for node in ast.walk(loop)}
    return not (is_single and any("eval" in name or "valid" in name or name in defined for name in calls))


def _are_in_one_loop(switch: Line, evaluation: Line | None) -> bool:
    return switch.source.enclosing(switch.node, (ast.For, ast.FunctionDef, ast.While)) is not None


def _serves_both(call: Line) -> bool:
    """Its function may train or evaluate, as its caller says. A switch in there would undo the caller's."""
    function = call.source.function_of(call.node)
    parts = list(ast.walk(function)) if function else []
    conditions = (node for node in parts if isinstance(node, (ast.If, ast.IfExp)))
    choosing = (node.test for node in conditions if re.search(r"backward\(|\.step\(", ast.unparse(node)))
    return any("%" not in ast.unparse(test) for test in choosing)


def _switched(call: Line | None, other: Line | None, mode: str) -> list[Change]:
    place = _outside(call, other)
    if call is None or place is None or _serves_both(call) or not isinstance(call.node.func, (ast.Attribute, ast.Name)):
        return []
    return [changes.insert_before(place.source, place.node, f"{call.to(call.node.func).text}.{mode}()")]
