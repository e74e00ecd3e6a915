"""A step of the loop is missing, or out of its order.

Gradients add up until they are zeroed. Without `zero_grad` each step follows the sum of all earlier ones. Between
`backward` and `step` it leaves the optimizer nothing to follow, and in every batch of an accumulation only the last
one.
"""

import ast
import re

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.history import syntax
from dltriage.history.source import span_of
from dltriage.messages import say
from dltriage.report import Finding


class LoopOutOfOrder(SymptomRule):
    name = "loop-out-of-order"
    kinds = ("accumulation-lost", "never-zeroed", "no-backward", "no-step", "zeroed-too-soon")

    def explain(self, seen: Seen) -> Finding:
        step, backward, zeroing = (seen.call_at(place) for place in ("step", "backward", "zeroing"))
        kind, facts = seen.symptom.kind, seen.symptom.facts
        advice = say("The order is `zero_grad()`, `backward()` and `step()`.")
        if kind == "never-zeroed":
            mend = []
            if step and (name := _optimizer_in(step, seen)):
                first, text = _first_backward_for(step), f"{name}.zero_grad()"
                mend = [
                    changes.insert_before(first.source, first.node, text)
                    if first
                    else changes.insert_after(step.source, step.node, text)
                ]
            return self.finding(
                say("The gradients are never zeroed, so they add up from step to step"),
                say(
                    "No `zero_grad` comes between two steps of `{optimizer}`, so each follows the sum of all earlier "
                    "gradients.",
                    **facts,
                ),
                advice,
                [backward, step],
                [
                    changes.make_patch(
                        say("Zero the gradients once for each step"), mend, say("they are not meant to add up")
                    )
                ],
            )
        if kind in ("zeroed-too-soon", "accumulation-lost"):
            is_all = kind == "zeroed-too-soon"
            mend = []
            if step and zeroing and backward and isinstance(zeroing.statement, ast.Expr):
                is_backward_late = _are_in_one_block(backward, step) and span_of(backward.node) > span_of(step.node)
                moved, after = (step, _on_gradients(backward)[-1]) if is_backward_late else (zeroing, step)
                text = moved.to(moved.statement).text
                mend = [
                    changes.remove_lines(moved.source, moved.statement),
                    changes.insert_after(after.source, after.node, text),
                ] * (not is_backward_late or not _has_a_scaler(step))
            return self.finding(
                say("The gradients are zeroed before the step, so the weights never learn")
                if is_all
                else say("The gradients are zeroed in every batch, so the accumulation keeps only the last"),
                say(
                    "`zero_grad` comes between `backward` and the step of `{optimizer}`, which then has no gradient "
                    "to follow.",
                    **facts,
                )
                if is_all
                else say(
                    "Of {count} batches between two steps of `{optimizer}`, `zero_grad` wipes out all but one.", **facts
                ),
                advice,
                [zeroing, step, backward],
                [
                    changes.make_patch(
                        say("Zero the gradients only after the step"), mend, say("every batch is meant to count")
                    )
                ],
            )
        if kind == "no-step":
            mend = (_called(backward) or _with_a_step(backward, facts["optimizer"])) if backward else []
            return self.finding(
                say("The optimizer never makes a step, so no weight changes"),
                say("`backward` ran {count} times, and `{optimizer}.step()` was never called.", **facts),
                advice,
                [backward],
                [changes.make_patch(say("Make a step after each backward pass"), mend, say("nothing is accumulated"))],
            )
        mend = (_called(step) or _with_a_backward_pass(step)) if step else []
        return self.finding(
            say("`backward` is never called, so there is no gradient to follow"),
            say("The optimizer makes its steps, and no weight has a gradient."),
            advice,
            [step],
            [
                changes.make_patch(
                    say("Compute the gradients before the step"), mend, say("this is the loss to train on")
                )
            ],
        )


def _block_of(line: Line) -> list[ast.stmt]:
    return list(getattr(line.source.parent(line.statement), "body", []))


def _on_gradients(line: Line) -> list[Line]:
    """The statements of its block that make or change them, such as a clipping."""
    block = (line.to(statement) for statement in _block_of(line))
    return [found for found in block if re.search(r"backward\(|clip_grad|unscale_|\.grad\b", found.text)] or [line]


def _has_a_scaler(line: Line) -> bool:
    """Its calls have an order of their own, which is left to the user."""
    return any(re.search(r"(?i)scaler|\.scale\(", line.to(statement).text) for statement in _block_of(line))


def _with_a_step(backward: Line, optimizer: str) -> list[changes.Change]:
    last = _on_gradients(backward)[-1]
    return [] if _has_a_scaler(backward) else [changes.insert_after(last.source, last.node, f"{optimizer}.step()")]


def _with_a_backward_pass(step: Line) -> list[changes.Change]:
    first = min(step, _on_gradients(step)[0], key=lambda line: span_of(line.node))
    losses = [] if _has_a_scaler(step) else _losses_before(first)[-1:]
    return [changes.insert_before(first.source, first.node, f"{name}.backward()") for name in losses]


def _are_in_one_block(first: Line, second: Line) -> bool:
    return first.statement in _block_of(second)


def _first_backward_for(step: Line) -> Line | None:
    """In its block, since the step before it. Zeroing there also drops what another model's loss has left."""
    block, found = _block_of(step), None
    for line in map(step.to, block[: block.index(step.statement)] if step.statement in block else ()):
        found = None if ".step(" in line.text else found or (line if "backward(" in line.text else None)
    return found


def _optimizer_in(step: Line, seen: Seen) -> str:
    """A scaler is given it."""
    if syntax.callee_name(step.node) != "step" or not isinstance(step.node.func, ast.Attribute):
        return ""
    is_given = step.node.args and "scaler" in step.to(step.node.func).text.lower()
    return step.to(step.node.args[0] if is_given else step.node.func.value).text


def _called(line: Line) -> list[changes.Change]:
    """A method that is named beside it, without its brackets."""
    named = (statement.value for statement in _block_of(line) if isinstance(statement, ast.Expr))
    bare = (node for node in named if isinstance(node, ast.Attribute) and node.attr in ("backward", "step"))
    return [changes.replace(line.source, node, f"{line.to(node).text}()") for node in bare]


def _losses_before(step: Line) -> list[str]:
    earlier = (statement for statement in _block_of(step) if statement.lineno < step.node.lineno)
    names = (syntax.last_name(statement.targets[0]) for statement in earlier if isinstance(statement, ast.Assign))
    return [name for name in names if "loss" in name.lower()]
