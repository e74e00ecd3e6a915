"""Where the code on a trail uses a tokenizer."""

import ast

from dltriage.libraries.huggingface import is_tokenizer
from dltriage.origin.steps import Step, Trail, unique


def tokenizer_used_by(call: Step) -> Step | None:
    """`tokenizer` in both `tokenizer(text)` and `tokenizer.encode(text)`."""
    named = (Step(call.node.func, call.scope), call.receiver) if isinstance(call.node, ast.Call) else ()
    return next((step for step in named if step and is_tokenizer(step.value)), None)


def tokenizer_calls(trail: Trail) -> list[Step]:
    """Those that turn text into ids."""
    calls = (step for step in trail if is_tokenizer(step.callee) or "encode" in step.callee_name)
    return unique(filter(tokenizer_used_by, calls))
