"""The loss compares every output with every target.

A column of shape (N, 1) and a row of shape (N,) broadcast to (N, N). The best that a model can then do is to predict
the mean. The patch gives the output the shape of its target.
"""

import ast

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.messages import say
from dltriage.report import Finding, Patch
from dltriage.wording.shapes import shape_in_words


class BroadcastLoss(SymptomRule):
    name = "loss-broadcasts"
    kinds = ("broadcast",)

    def explain(self, seen: Seen) -> Finding:
        given, target, line = seen["given"], seen["target"], seen.at("loss")
        rank = max(len(given), len(target))
        padded = ((1,) * (rank - len(shape)) + shape for shape in (given, target))
        slots = {"given": shape_in_words(given), "target": shape_in_words(target)}
        slots["both"] = shape_in_words(map(max, zip(*padded, strict=True)))
        return self.finding(
            say("The loss compares every output with every target", **slots),
            say("Two terms of the output are {given} and {target}, so they broadcast to {both}.", **slots)
            if seen.symptom.facts.get("is_inside")
            else say(
                "The output is {given} and the target {target}, so they broadcast to {both}. The model can then only "
                "learn the mean.",
                **slots,
            ),
            say("Give the two the same shape, with `squeeze` or `unsqueeze`."),
            [line],
            [_with_one_shape(line, given, target, seen.symptom.facts.get("is_swapped", False))] if line else [],
        )


def _with_one_shape(line: Line, given: tuple[int, ...], target: tuple[int, ...], is_swapped: bool) -> Patch | None:
    node = line.node
    operands = [node.left, node.right] if isinstance(node, ast.BinOp) else getattr(node, "args", [])
    longer, shorter = sorted((given, target), key=len, reverse=True)
    axes = [axis for axis, size in enumerate(longer) if size == 1 and longer[:axis] + longer[axis + 1 :] == shorter]
    if len(operands) < 2 or not axes:
        return None
    operand = operands[is_swapped != (longer is target)]
    return changes.make_patch(
        say("Take the extra axis away"),
        [changes.replace(line.source, operand, f"{changes.operand(line.source, operand)}.squeeze({axes[0]})")],
        say("each sample has one target"),
    )
