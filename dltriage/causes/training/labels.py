"""The labels leave nothing, or the wrong thing, to learn.

They are all ignored or all the same, they are no probabilities where the loss takes them for such, a column of the
input holds them, or they were shifted for a language model that shifts them itself.
"""

import ast

from dltriage.causes.training.symptom_rule import Line, Seen, SymptomRule
from dltriage.edits import changes
from dltriage.history import syntax
from dltriage.messages import say
from dltriage.mismatch.case import origins_of
from dltriage.origin.alterations import alters_values
from dltriage.report import Finding, Origin, Patch


class NothingToLearn(SymptomRule):
    name = "labels-teach-nothing"
    kinds = ("all-ignored", "leak", "one-label", "shifted-twice", "target-range")

    def explain(self, seen: Seen) -> Finding:
        kind, facts = seen.symptom.kind, seen.symptom.facts
        if kind == "shifted-twice":
            return self._shifted(seen)
        headline, explanation, advice = {
            "all-ignored": lambda: (
                say("Every label of a batch is {value}, which the loss ignores", **facts),
                say("All {count} are masked out, so the loss is 0 or NaN, and nothing is learnt.", **facts),
                say("Look at the step that masks the labels, and at whether truncation has cut off all the others."),
            ),
            "one-label": lambda: (
                say("Every label that the loss sees is {value}", **facts),
                say("All {count} are the same, so the loss falls although the model learns nothing.", **facts),
                say("Look at the step that makes the labels."),
            ),
            "target-range": lambda: (
                say("The targets run from {low:g} to {high:g}, and the loss takes them for probabilities", **facts),
                say(
                    "Binary cross entropy needs targets from 0 to 1. On others the loss can fall below zero without "
                    "end."
                ),
                say("Code the two classes as 0 and 1."),
            ),
            "leak": lambda: (
                say("Column {column} of the model's input is the target itself", **facts),
                say("The label leaks into the features, so the loss falls although the model only learns to copy it."),
                say("Leave that column out of the features."),
            ),
        }[kind]()
        return self.finding(
            headline,
            explanation,
            advice,
            [*(_writers(seen) if kind == "all-ignored" else ()), *_makers(seen, kind == "leak"), seen.at("loss")],
            [_inverted(line) for line in _writers(seen)[:1]] if kind == "all-ignored" else [],
            may_be_meant=kind == "leak",
        )

    def _shifted(self, seen: Seen) -> Finding:
        call, patch = seen.call_at("model"), None
        given, labels = (
            call and syntax.argument(call.node, at, name) for at, name in ((0, "input_ids"), (None, "labels"))
        )
        if call and given and labels:
            change = changes.replace(call.source, labels, call.to(given).text)
            patch = changes.make_patch(say("Give the inputs as the labels"), [change], say("no label is masked out"))
        return self.finding(
            say("The labels are shifted twice, so the model learns the token after the next"),
            say(
                "The labels are the inputs shifted by one already, and `{model}` shifts them itself.",
                model=seen["model"],
            ),
            say("Give it the same ids as `labels` and as `input_ids`."),
            [call, *_makers(seen, False)],
            [patch],
        )


def _inverted(line: Line) -> Patch | None:
    """A mask that says what to keep, where one is needed that says what to ignore."""
    fills = [node.args[0] for node in ast.walk(line.node) if syntax.callee_name(node).startswith("masked_fill")]  # type: ignore[attr-defined]
    targets = (node.slice for node in getattr(line.node, "targets", ()) if isinstance(node, ast.Subscript))
    masks = [node for node in (*fills, *targets) if isinstance(node, (ast.Call, ast.Name))]
    mend = [changes.replace(line.source, node, f"~{line.to(node).text}") for node in masks[:1]]
    return changes.make_patch(say("Invert the mask"), mend, say("it marks the labels that count"))


def _writers(seen: Seen) -> list[Line]:
    """The last two statements that put the ignored value into something."""
    names = {
        name for name, value in seen.case.failure.namespace.items() if type(value) is int and value == seen["value"]
    }
    uses = (
        line
        for line in seen.nodes()
        if syntax.number(line.node) == seen["value"] or (isinstance(line.node, ast.Name) and line.node.id in names)
    )
    statements = (line.to(line.statement) for line in uses if seen["value"] != 0 or isinstance(line.node, ast.Name))
    return [line for line in statements if "ignore_index" not in line.text and line.text.split()[0] not in names][:2]


def _makers(seen: Seen, of_the_input: bool) -> list[Origin]:
    """The lines that change what the running call is given, the nearest first."""
    tracer, site = seen.case.tracer, seen.case.site
    operation = seen.case.failure.frames[-1:] and tracer.running()[-1:]
    given = [step for call in operation or [site] if call for step in call.arguments[not of_the_input :][:1] or [call]]
    steps = list(tracer.trace(*given))
    changing = (step for step in steps if alters_values(step) or (step.write and not step.write.replaces))
    return origins_of([*changing, *(step for step in steps if step.write)])[:2]
