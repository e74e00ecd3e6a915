"""A classifier chose the wrong loss from the dtype of its labels.

Without a `problem_type`, integer labels mean one class for each sample, and float labels mean multi-label. One missing
value is enough for pandas to read a label column as float. Multi-hot integer labels have the opposite fault. The patch
casts the labels, unless they are real-valued scores, which need `num_labels=1`, or some are missing. The model
remembers the loss that it chose, so the patch also names the right one where the model is made.
"""

import math

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, casting, changes
from dltriage.edits.changes import Change
from dltriage.edits.sizes import resized
from dltriage.judge.hypothesis import CONTRACT, MEASURED, STEP, TELLTALE
from dltriage.libraries.huggingface import columns_of
from dltriage.messages import say, sentences
from dltriage.mismatch import trainers
from dltriage.mismatch.call import CallMismatch, Operand
from dltriage.mismatch.limit import Limit, head_limit
from dltriage.mismatch.rows import dataset_rows
from dltriage.origin.naming import running_models
from dltriage.origin.steps import Step, Trail
from dltriage.probes.evaluate import item
from dltriage.probes.objects import attribute
from dltriage.probes.tally import FINITE, tally_of
from dltriage.report import Evidence, Finding
from dltriage.wording import shapes
from dltriage.wording.rows import rows_of_data


class ProblemType(CallRule):
    name = "problem-type"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        models, labels = running_models(mismatch.tracer), mismatch.operand("target")
        config = attribute(models[0], "config") if models else None
        kind, classes = attribute(config, "problem_type"), attribute(config, "num_labels")
        if labels is None or type(kind) is not str or mismatch.topic not in ("shape", "dtype"):
            return None
        frame = next(
            frame
            for frame in mismatch.failure.frames
            if frame.name == "forward" and frame.locals.get("self") is models[0]
        )
        given = Operand(
            mismatch.case,
            "labels",
            frame.locals.get("labels"),
            next(iter(mismatch.tracer.trace_parameter(frame, "labels").steps), None),
            "labels",
        )
        slots = {"dtype": given.dtype, "kind": kind, "classes": classes}
        column, arguments = trainers.stored_column(mismatch, "labels")
        arguments = arguments if any(column in columns_of(step.value) for step in arguments) else []
        stored = tally_of(item(arguments[0].value, column), FINITE) if arguments else tally_of(given.value, FINITE)
        origins: list[Step | None] = [
            *trainers.column_origins(mismatch, arguments, column),
            casting.maker_on(given.trail, given.dtype),
            given.given,
        ]
        head = head_limit(mismatch.tracer, Trail())
        if "float" in given.dtype and given.shape[1:] in ((), (1,)) and (gaps := _missing(arguments, column)):
            return self._missing_labels(mismatch, *gaps, column, origins)
        if "float" in given.dtype and given.shape[1:] in ((), (1,)) and stored and stored.fractional:
            advice, title, mend = (
                say("These are real-valued scores: use `num_labels=1` for regression."),
                say("Make it a regression"),
                resized(head, 1) if head else [],
            )
            origins = [*(head.origins if head else ()), *origins]
        elif "float" in given.dtype and given.shape[1:] in ((), (1,)):
            advice, title = (
                say("Cast the labels to integers (int64), which means one class for each sample."),
                say("Cast the labels to integers"),
            )
            mend = [] if stored and stored.nans else _cast(mismatch, given, arguments, column, "int64")
            mend += _declared(head, "single_label_classification") if mend else []
        elif "int" in given.dtype and given.shape[1:] == (classes,):
            advice, title = (
                say("Multi-label targets have to be floats, so that `BCEWithLogitsLoss` is used."),
                say("Cast the labels to floats"),
            )
            mend = _cast(mismatch, given, arguments, column, "float32")
            mend += _declared(head, "multi_label_classification") if mend else []
        else:
            return None
        return self.finding(
            mismatch,
            say("The labels are {dtype}, which does not suit the `problem_type` {kind}", **slots),
            say(
                "Unless it is set, the model picks its loss from the labels' dtype: integers mean single-label, and "
                "floats multi-label."
            ),
            sentences(advice, say("Then make the model again, as it remembers the loss that it chose.")),
            origins=origins,
            patches=[changes.make_patch(title, mend, say("this is the task that you mean"))],
            evidence=[
                shapes.operands_row((mismatch.operand("input"), []), (given, [])),
                Evidence(say("Model"), say("`num_labels` is {classes}.", **slots)),
            ],
            side="upstream",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED.when(mend),
        )

    def _missing_labels(
        self, mismatch: CallMismatch, split: Step, rows: list[int], column: str, origins: list[Step | None]
    ) -> Finding:
        found = dataset_rows(mismatch.case, split.value, rows)
        slots = {"column": column, "rows": rows_of_data(found, names_the_dataset=False), "split": split.brief}
        return self.finding(
            mismatch,
            say("Some labels are missing, which has turned the whole `{column}` column into floats", **slots),
            say("The model takes float labels to mean multi-label, and so chose the wrong loss."),
            say(
                "Only you can decide: fill them in or leave those rows out. Then cast the column to integers, and make "
                "the model again."
            ),
            origins=[*origins[1:2], *origins],
            evidence=[Evidence(say("Found"), say("`{split}` has no label in {rows}.", **slots))],
            side="upstream",
            grounds=CONTRACT | TELLTALE | STEP | MEASURED,
        )


def _missing(splits: list[Step], column: str) -> tuple[Step, list[int]] | None:
    """The first split that has rows without a label, and those rows."""
    for split in splits:
        labels = item(split.value, column)
        if type(labels) is list and (rows := [at for at, label in enumerate(labels) if _is_blank(label)]):
            return split, rows
    return None


def _is_blank(label: object) -> bool:
    return label is None or (type(label) is float and math.isnan(label))


def _declared(head: Limit | None, kind: str) -> list[Change]:
    return builders.with_keywords(head.maker, problem_type=builders.quoted(kind)) if head else []


def _cast(mismatch: CallMismatch, labels: Operand, arguments: list[Step], column: str, dtype: str) -> list[Change]:
    if not arguments:
        at_origin = casting.cast_at_origin(mismatch.case, labels.trail, labels.dtype, dtype)
        return at_origin or casting.cast_at_use(labels, dtype)
    # `map` would keep the column's old type.
    feature = f'Value("{dtype}")' if dtype == "int64" else f'Sequence(Value("{dtype}"))'
    missing = [name for name in ("Sequence", "Value") if name in feature and name not in arguments[0].scope.globals]
    imports = [
        changes.insert_before(arguments[0].source, arguments[0].node, f"from datasets import {', '.join(missing)}")
    ] * bool(missing)
    return [
        *imports,
        *(builders.appended(step, f".cast_column({builders.quoted(column)}, {feature})") for step in arguments),
    ]
