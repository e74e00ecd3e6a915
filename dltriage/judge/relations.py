"""How one array stands to another: what was merged, cut, repeated or scrambled on the way."""

from __future__ import annotations

import itertools
import math
import operator
from collections.abc import Iterable
from typing import Any

from dltriage.judge.recording import Shape, Values

NAN = "NaN"  # as a key, since the float is not equal to itself


def _keys(values: Values) -> list[Any]:
    return [item if item == item else NAN for item in values.flat.tolist()]


def are_paired(before: Values | None, after: Values | None) -> bool:
    """Whether they can be compared element by element."""
    if before is None or after is None or before.flat is None or after.flat is None:
        return False
    return without_ones(before.shape) == without_ones(after.shape) and before.flat.size == after.flat.size > 0


def are_equal(before: Values | None, after: Values | None) -> bool:
    return bool(before and after and are_paired(before, after) and _keys(before) == _keys(after))


def without_ones(shape: Shape) -> Shape:
    return tuple(size for size in shape if size != 1)


def recoding(pairs: Iterable[tuple[Values, Values]]) -> dict[Any, Any] | None:
    """What each value became. None where equal values became different ones, so that it is other data."""
    found = {pair for before, after in pairs for pair in zip(_keys(before), _keys(after), strict=True)}
    return mapping if len(mapping := dict(found)) == len(found) else None


def merges_in(mapping: dict[Any, Any]) -> dict[Any, list[Any]]:
    """The results that several values share, each with those values."""
    sources: dict[Any, list[Any]] = {}
    for value, result in sorted(mapping.items(), key=lambda pair: (isinstance(pair[0], str), pair[0] or 0)):
        sources.setdefault(result, []).append(value)
    return {result: values for result, values in sources.items() if len(values) > 1}


def flattening(before: Values, after: Values) -> tuple[float, float] | None:
    """A measured number and what it became, where such numbers were clipped to a bound or lost their fractions."""
    import numpy

    if not are_paired(before, after) or after.is_text or after.flat.dtype.kind == "b":
        return None
    if not before.is_float and not (before.flat.dtype.kind in "iu" and after.is_float):
        return None
    is_finite = numpy.isfinite(before.flat)
    old, new = before.flat[is_finite].astype(float), after.flat[is_finite].astype(float)
    moved = abs(old - new) > 1e-3 * numpy.maximum(1, abs(old))
    kept = len(numpy.unique(new)) / max(1, len(numpy.unique(old)))
    if not old.size or kept == 1 or not numpy.isfinite(new).all():
        return None
    if not moved.any():  # a cast, which is harmless unless the values differ only in their last digits
        at, is_changed = abs(old - new).argmax(), abs(old - new) > 0.1
        has_merged = 2 * len(numpy.unique(new[is_changed])) < len(numpy.unique(old[is_changed]))
        return (float(old[at]), float(new[at])) if has_merged else None
    if not before.is_float:
        return None
    is_rounded = after.is_discrete and not before.is_discrete and (abs(old - new) < 1).all()
    if is_rounded or numpy.allclose(new, old.clip(new.min(), new.max()), atol=1e-3, rtol=1e-3):
        at = abs(old - new).argmax()
        return float(old[at]), float(new[at])
    return None


def crop_of(before: Values, after: Values) -> tuple[int, bool] | None:
    """The one axis that was cut, and whether it kept its start."""
    if len(before.shape) != len(after.shape) or not (before.is_whole and after.is_whole):
        return None
    axes = [axis for axis, sizes in enumerate(zip(before.shape, after.shape, strict=True)) if sizes[0] != sizes[1]]
    if len(axes) != 1 or not 0 < (kept := after.shape[axes[0]]) < before.shape[axes[0]]:
        return None
    old, new = before.array.swapaxes(0, axes[0]), after.array.swapaxes(0, axes[0])
    return next(
        ((axes[0], start) for start, part in ((True, old[:kept]), (False, old[-kept:])) if (part == new).all()), None
    )


def is_selection(before: Values, after: Values, axis: int) -> bool:
    """Whether some of the slices along an axis were kept as they were."""
    if not (before.is_whole and after.is_whole):
        return False
    old, new = (map(repr, side.array.swapaxes(0, axis).tolist()) for side in (before, after))
    return all(row in old for row in new)


def is_reordered(before: Values, after: Values) -> bool:
    import numpy

    if (
        before.shape != after.shape
        or len(before.shape) != 1
        or before.is_text
        or after.is_text
        or not are_paired(before, after)
    ):
        return False
    is_same = numpy.array_equal(numpy.sort(before.flat), numpy.sort(after.flat))
    return bool(is_same and before.flat.size >= 8 and (before.flat != after.flat).mean() > 0.25)


def repeats_rows(before: Values, after: Values) -> bool:
    if not (before.is_whole and after.is_whole and before.shape and after.shape[1:] == before.shape[1:]):
        return False
    times, rest = divmod(after.shape[0], before.shape[0] or 1) if after.shape else (0, 0)
    if times < 2 or rest or not before.flat.size:
        return False
    tiled = after.array.reshape(times, *before.shape)
    return bool((before.array.repeat(times, 0) == after.array).all() or (tiled == before.array).all())


def scrambles(before: Shape, after: Shape) -> bool:
    """Whether a reshape does more than merge axes or split them, as when it stands in for a transpose."""
    if math.prod(before) != math.prod(after):
        return False
    old, new = (set(itertools.accumulate(shape, operator.mul, initial=1)) for shape in (before, after))
    stretches = itertools.pairwise(sorted(old & new))
    return any(all(any(low < end < high for end in side) for side in (old, new)) for low, high in stretches)


def is_scrambled(before: Values, after: Values) -> bool:
    if before.flat is None or after.flat is None or not scrambles(before.shape, after.shape):
        return False
    return bool((before.flat == after.flat).all() and (before.flat != before.flat[0]).any())
