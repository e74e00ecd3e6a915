"""A name for a piece of the user's code that holds in every process."""

from __future__ import annotations

import ast
import os
from typing import NamedTuple

from dltriage.history.source import Source, Span, span_of


class Spot(NamedTuple):
    unit: str  # a module's path, or else the text: a cell that ran twice is one cell
    kind: str
    span: Span


def unit_of(source: Source) -> str:
    return source.text if source.is_main else os.path.abspath(str(source.path))


def spot_of(source: Source, node: ast.AST) -> Spot:
    return Spot(unit_of(source), type(node).__name__, span_of(node))
