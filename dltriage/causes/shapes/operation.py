"""A tensor operation failed, for a reason that no other rule recognises.

The card makes no guess. It shows the user's failing expression, with each operand's shape, dtype and device.
"""

import ast

from dltriage.causes.call_rule import CallRule
from dltriage.judge.hypothesis import RESTATES
from dltriage.messages import say, shorten
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.samples import row_being_read
from dltriage.probes.frameworks import FRAMEWORKS
from dltriage.probes.objects import UNKNOWN
from dltriage.report import Evidence, Finding
from dltriage.wording import shapes
from dltriage.wording.rows import rows_of_data


class FailedOperation(CallRule):
    name = "tensor-operation"

    def explain(self, mismatch: CallMismatch) -> Finding | None:
        error, site = mismatch.failure.error, mismatch.site
        is_missing_kernel = error.type == "NotImplementedError" and "not implemented for" in error.message
        kind = "RuntimeError" if is_missing_kernel else error.type  # as it was before torch 2.8
        if site is None or kind not in ("IndexError", "RuntimeError", "TypeError", "ValueError", "AssertionError"):
            return None
        if (
            isinstance(site.source.statement_of(site.node), (ast.Assert, ast.Raise))
            and mismatch.failure.frames[-1].is_users
        ):
            if error.type == "AssertionError" or isinstance(site.node, ast.Raise):
                return None  # the user's own check
        is_torchs = kind == "RuntimeError" and any(word in error.message.lower() for word in ("tensor", "shape", "dim"))
        takes_tensors = (
            mismatch.layer is not None or mismatch.failure.frames[-1].package in FRAMEWORKS or mismatch.topic != "type"
        )
        if not (mismatch.tensors and takes_tensors) and not (is_torchs and not mismatch.is_complete):
            return None
        gone = [f"`{operand.name}`" for operand in mismatch.operands if operand.value is UNKNOWN]
        if gone and is_torchs:
            mismatch.case.lack("operands")
        if mismatch.topic == "device":
            mismatch.case.rerun_device = "cuda"
        row = row_being_read(mismatch)
        return self.finding(
            mismatch,
            say("`{operation}` failed in `{code}`", operation=mismatch.name, code=site.brief),
            say("No known cause fits. These are the values that it was given."),
            evidence=[
                Evidence(say("Error"), shorten(error.message, 200)),
                shapes.all_operands_row(mismatch),
                Evidence(say("Gone"), say("{names} was a temporary value.", names=gone[0]))
                if gone and is_torchs
                else None,
                Evidence(say("When"), say("While reading {row}.", row=rows_of_data(row))) if row is not None else None,
                *(shapes.layers_row(mismatch, operand) for operand in mismatch.tensors[:1]),
            ],
            grounds=RESTATES,
        )
