"""Rows were filtered out of a tensor, and the indices into it still use the old numbers.

This is typical of graphs: the nodes are cut down to a subgraph, while the edges keep the numbers of the full graph.
Dropping the edges that are out of range would leave the rest pointing at the wrong nodes, so the patch renumbers them.
"""

import ast

from dltriage.causes.range_rule import RangeRule
from dltriage.edits import builders, changes
from dltriage.edits.recoding import module_alias, recode
from dltriage.judge.hypothesis import MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.range import RangeMismatch
from dltriage.origin.alterations import filters_rows
from dltriage.origin.steps import Step
from dltriage.probes.evaluate import MOST_ELEMENTS
from dltriage.probes.objects import is_a, length
from dltriage.probes.tally import as_array, shape_of
from dltriage.probes.tensors import is_tensor
from dltriage.report import Finding, Patch
from dltriage.wording.phrases import place_in_words


class NotRenumbered(RangeRule):
    name = "index-not-renumbered"
    families = ("index",)

    def explain(self, mismatch: RangeMismatch) -> Finding | None:
        if mismatch.offenders[0] < 0 or mismatch.check.bounded_by is None:
            return None
        operation, size = mismatch.operation, mismatch.limit.size
        rows = mismatch.tracer.trace_in(operation.frame, operation.expression(mismatch.check.bounded_by))
        for step in (*rows, *mismatch.tracer.inputs_of(rows)):
            if isinstance(step.node, ast.Subscript) and (kept := _kept_rows(step)) is not None:
                if len(kept) == size and set(mismatch.values) <= set(kept):
                    return self._describe(mismatch, step, kept)
            if isinstance(step.node, ast.Name) and is_a(step.value, "pandas.DataFrame") and length(step.value) == size:
                if labels := _row_labels(step, set(mismatch.values)):
                    return self._describe_labels(mismatch, step, labels)
        return (
            self._cut_together(mismatch, [*rows, *mismatch.tracer.inputs_of(rows)])
            if len(mismatch.tally.values) <= size
            else None
        )

    def _cut_together(self, mismatch: RangeMismatch, rows: list[Step]) -> Finding | None:
        """A function that has returned selected both the rows and the edges, and its values are gone."""
        for cut in rows:
            node, torch = cut.node, module_alias(mismatch, "torch")
            if (
                not (
                    isinstance(node, ast.Subscript)
                    and isinstance(node.slice, ast.Name)
                    and cut.scope.function
                    and torch
                )
                or cut.scope.frame
            ):
                continue
            edges = [
                step
                for step in mismatch.trail
                if step.scope.function is cut.scope.function and isinstance(step.node, ast.Subscript)
            ]
            if len(edges) == 1 and any(isinstance(part, ast.Slice) for part in ast.walk(edges[0].node)):
                made, whole = edges[0], cut.source.segment(node.value)
                lines = (
                    f"new_number = {torch}.full((len({whole}),), -1)",
                    f"new_number[{node.slice.id}] = {torch}.arange(len({cut.text}))",
                )
                mend = [
                    changes.insert_before(made.source, made.node, *lines),
                    builders.rewritten(made, f"new_number[{made.text}]"),
                ]
                return self.finding(
                    mismatch,
                    say(
                        "`{name}` still uses the row numbers from before the data was cut down to {size} rows",
                        name=made.variable or mismatch.name,
                        size=mismatch.limit.size,
                    ),
                    say(
                        "`{code}` in {place} takes a subset of the rows and so renumbers them, but the indices were "
                        "not renumbered with it.",
                        code=cut.brief,
                        place=place_in_words(cut),
                    ),
                    _advice(),
                    origins=[made, cut],
                    patches=[_renumbering(mend)],
                    side="upstream",
                    grounds=TELLTALE | STEP,
                )
        return None

    def _describe_labels(self, mismatch: RangeMismatch, table: Step, labels: str) -> Finding:
        pandas, numpy = module_alias(mismatch, "pandas"), module_alias(mismatch, "numpy")
        finder = f"{labels if labels.endswith('.index') else f'{pandas}.Index({labels})'}.get_loc"
        forms = {"column": f"{{}}.map({finder})", "array": numpy and f"{numpy}.vectorize({finder})({{}})"}
        recoded = recode(mismatch, lambda text, kind: (form := forms.get(kind)) and form.replace("{}", text))
        return self.finding(
            mismatch,
            say(
                "`{name}` holds the original ids of the rows, not their positions among the {size} kept",
                name=mismatch.name,
                size=mismatch.limit.size,
            ),
            say(
                "The values are those of `{labels}`. A tensor made from that table is numbered from 0, and the "
                "indices were not renumbered with it.",
                labels=labels,
            ),
            _advice(),
            origins=[recoded.step if recoded else None, *table.children[:1], *mismatch.data_origins],
            patches=[_renumbering(recoded.changes if recoded else [])],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED,
        )

    def _describe(self, mismatch: RangeMismatch, cut: Step, kept: list[int]) -> Finding:
        assert isinstance(cut.node, ast.Subscript)
        total = (shape_of(cut.scope.evaluate(cut.node.value)) or (kept[-1] + 1,))[0]
        selector = cut.source.segment(cut.node.slice)
        made = [
            step
            for step in mismatch.trail
            if step.write and selector in step.text and not isinstance(step.node, ast.Name)
        ]
        beside = (step for step in mismatch.trail if step.source is cut.source and step.write)
        made = made or [step for step in beside if step.scope.function is cut.scope.function and filters_rows(step)][:1]
        mend = []
        if made and (text := _renumbered(mismatch, cut, made[-1], kept)):
            mend = [builders.rewritten(made[-1], text)]
        return self.finding(
            mismatch,
            say(
                "`{name}` still uses the row numbers from before the data was cut down to {size} rows",
                name=(made[-1].variable if made else None) or mismatch.name,
                size=len(kept),
            ),
            say(
                "`{code}` in {place} keeps {size} of {total} rows and so renumbers them, but the indices were not "
                "renumbered with it.",
                code=cut.brief,
                place=place_in_words(cut),
                size=len(kept),
                total=total,
            ),
            _advice(),
            origins=[*made[-1:], cut],
            patches=[_renumbering(mend)],
            side="upstream",
            grounds=TELLTALE | STEP | MEASURED,
        )


def _advice() -> str:
    return say(
        "Relabel the indices or edges. Dropping those that are out of range would leave the rest pointing at the "
        "wrong rows."
    )


def _renumbering(mend: list[changes.Change]) -> Patch | None:
    title = say("Renumber the indices to match the kept rows")
    return changes.make_patch(title, mend, say("the indices refer to the rows before filtering"))


def _row_labels(table: Step, used: set[int]) -> str | None:
    """The index, or a column of unique ids, that holds every value in use."""
    frame = table.value
    columns = {f'{table.text}["{name}"]': frame[name] for name in frame.columns[:50] if type(name) is str}
    for text, column in {f"{table.text}.index": frame.index, **columns}.items():
        ids = as_array(column)
        if (
            ids is not None
            and ids.dtype.kind in "iu"
            and len(ids) <= MOST_ELEMENTS
            and used <= set(ids.tolist())
            and len(set(ids.tolist())) == len(ids)
        ):
            return text
    return None


def _kept_rows(step: Step) -> list[int] | None:
    selector = as_array(step.scope.evaluate(getattr(step.node, "slice", step.node)))
    if selector is None or selector.ndim != 1 or selector.dtype.kind == "f" or len(selector) > MOST_ELEMENTS:
        return None
    rows: list[int] = (selector.nonzero()[0] if selector.dtype.kind == "b" else selector).tolist()
    return rows


def _renumbered(mismatch: RangeMismatch, cut: Step, made: Step, kept: list[int]) -> str | None:
    assert isinstance(cut.node, ast.Subscript)
    selector, text = cut.scope.evaluate(cut.node.slice), changes.operand(cut.source, cut.node.slice)
    if as_array(selector).dtype.kind == "b":
        return f"({text}.cumsum(0) - 1)[{made.text}]"
    library = module_alias(mismatch, "torch" if is_tensor(selector) else "numpy")
    if library is None:
        return None
    if kept == sorted(kept):
        return f"{library}.searchsorted({text}, {made.text})"
    return f"{text}.argsort()[{library}.searchsorted({text}[{text}.argsort()], {made.text})]"
