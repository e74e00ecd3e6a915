"""Give a call a keyword, also where its keywords are spread from a dict."""

from __future__ import annotations

from dltriage.edits import builders
from dltriage.edits.changes import Change
from dltriage.mismatch.call import CallMismatch
from dltriage.mismatch.trainers import given_to
from dltriage.origin.steps import Step


def passing(mismatch: CallMismatch, call: Step, name: str, text: str, imports: str) -> list[Change]:
    """The changes that give a call this keyword, with the name from transformers that it needs."""
    given = given_to(mismatch, call, name)
    mend = [builders.rewritten(given, text)] if given else builders.with_keywords(call, **{name: text})
    return [*builders.imported(given or call, "transformers", imports), *mend]
