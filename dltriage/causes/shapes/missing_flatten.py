"""A linear layer is given pictures or feature maps that were not flattened, or a batch that was flattened whole.

`Linear` looks only at the last axis. Each sample has to become one row, and the batch axis has to stay: that is
`flatten(1)`. A plain `flatten()` or `view(-1)` joins all samples into one. A single feature needs an axis of its own.
"""

import ast
import math

from dltriage.causes.call_rule import CallRule
from dltriage.edits import builders, changes
from dltriage.edits.axes import changed_input
from dltriage.history import syntax
from dltriage.judge.hypothesis import FITS, MEASURED, STEP, TELLTALE
from dltriage.messages import say
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.limit import constructor_of, own_size, setting_of
from dltriage.mismatch.sized_layer import SizedLayer, sized_layer
from dltriage.origin.steps import Step
from dltriage.probes.objects import is_a
from dltriage.report import Finding
from dltriage.wording import shapes


class MissingFlatten(CallRule):
    name = "missing-flatten"
    topic = "shape"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        found = sized_layer(mismatch)
        if found is None or not is_a(mismatch.layer, "torch.Linear") or found.unbatched_input:
            return None
        shape = found.given.shape
        if len(shape) > 2 and (math.prod(shape[1:]) == found.size or (len(shape) > 3 and shape[1] != found.size)):
            return self._not_flattened(mismatch, found)
        if math.prod(shape[:-1]) == 1 and shape[-1] % found.size == 0:
            return self._one_row(mismatch, found)
        return None

    def _not_flattened(self, mismatch: CallMismatch, found: SizedLayer) -> Finding:
        given, features = found.given, math.prod(found.given.shape[1:])
        mend = changed_input(found, ".flatten(1)", "torch.nn.Flatten()")
        size = own_size(mismatch.case, setting_of(mismatch.case, mismatch.layer, found.setting))
        title, assumption = say("Flatten each sample first"), say("the first axis is the batch")
        if features != found.size:
            title = say("Flatten each sample, and size the next layer for it")
            assumption = say("every input has this size, and no saved weights must fit")
            resized = [builders.rewritten(size, builders.product_text(size, given.shape[1:]))] if size else []
            mend = [*mend, *resized] if mend and resized and not found.is_trained else []
        made = constructor_of(mismatch.case, mismatch.layer)
        slots = {"layer": mismatch.name, "size": found.size, "last": given.shape[-1], "features": features}
        return self.finding(
            mismatch,
            say("The input of `{layer}` was not flattened", **slots),
            say(
                "A linear layer reads only the last axis, which has {last} entries, and this one expects {size}. "
                "Flattened, each sample has {features} features.",
                **slots,
            ),
            say("Flatten everything but the batch axis, with `flatten(1)` or `nn.Flatten()`."),
            origins=[made, given.given] if mismatch.layers_before else [given.given, made],
            patches=[changes.make_patch(title, mend, assumption)],
            evidence=[shapes.operands_row((given, range(1, len(given.shape)))), shapes.layers_row(mismatch, given)],
            side="value",
            grounds=FITS | STEP | MEASURED | TELLTALE.when(features == found.size),
        )

    def _one_row(self, mismatch: CallMismatch, found: SizedLayer) -> Finding | None:
        given, joined = found.given, next(filter(_joins_everything, found.given.trail), None)
        slots = {
            "layer": mismatch.name,
            "size": found.size,
            "count": given.shape[-1],
            "rows": given.shape[-1] // found.size,
        }
        if joined:
            data = joined.arguments[0] if joined.text.startswith("torch.flatten") else joined.receiver or joined
            mend = [builders.rewritten(joined, f"{changes.operand(joined.source, data.node)}.flatten(1)")]
            headline = say("`{code}` flattens the batch axis too", code=joined.brief)
            why = say(
                "It joins {rows} samples into one row of {count}, while `{layer}` expects {size} for each.", **slots
            )
        elif found.size == 1 and len(given.shape) == 1:
            mend = changed_input(found, ".unsqueeze(-1)")
            headline = say("The input of `{layer}` has no feature axis", **slots)
            why = say(
                "Its {count} samples are read as {count} features. The layer needs the shape ({count}, 1).", **slots
            )
        else:
            return None
        return self.finding(
            mismatch,
            headline,
            why,
            say("Give the layer one row for each sample."),
            origins=[joined, given.given],
            patches=[changes.make_patch(say("Keep one row for each sample"), mend, say("the first axis is the batch"))],
            evidence=[shapes.operands_row((given, [-1])), shapes.layers_row(mismatch, given)],
            side="value",
            grounds=TELLTALE | STEP.when(joined) | MEASURED,
        )


def _joins_everything(step: Step) -> bool:
    match step.node:
        case ast.Call(func=ast.Attribute(attr="flatten", value=owner), args=args, keywords=[]):
            return len(args) == (syntax.last_name(owner) == "torch")
        case ast.Call(func=ast.Attribute(attr="view" | "reshape"), args=args):
            return [syntax.number(item) for item in args] in ([-1], [1, -1])
    return False
