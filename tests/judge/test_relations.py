"""How one array stands to another."""

import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dltriage.judge.recording import Values
from dltriage.judge.relations import crop_of, flattening, is_scrambled, merges_in, recoding, repeats_rows, scrambles

seeded = settings(derandomize=True, max_examples=40, deadline=None, database=None)
shapes = st.lists(st.integers(2, 5), min_size=2, max_size=4).map(tuple)


def values(array):
    array = np.asarray(array)
    return Values(array.shape, array.reshape(-1).copy())


def counting(shape):
    return np.arange(np.prod(shape)).reshape(shape)


@seeded
@given(st.lists(st.integers(-5, 20), min_size=1), st.integers(-9, 9), st.integers(0, 15))
def test_a_shift_merges_nothing_and_a_clamp_merges_all_beyond_its_bound(labels, shift, bound):
    labels = np.array(labels)
    assert merges_in(recoding([(values(labels), values(labels + shift))])) == {}
    beyond = sorted({label for label in labels.tolist() if label >= bound})
    clamped = merges_in(recoding([(values(labels), values(labels.clip(max=bound)))]))
    assert clamped == ({bound: beyond} if len(beyond) > 1 else {})


def test_other_data_is_no_recoding():
    assert recoding([(values([1, 1, 2]), values([0, 1, 2]))]) is None


@seeded
@given(shapes, st.data())
def test_merging_or_splitting_axes_scrambles_nothing(shape, data):
    at = data.draw(st.integers(0, len(shape) - 2))
    merged = (*shape[:at], shape[at] * shape[at + 1], *shape[at + 2 :])
    assert not scrambles(shape, merged)
    assert not scrambles(merged, (*shape, 1))


@pytest.mark.parametrize("order", list(itertools.permutations(range(3)))[1:])
def test_a_reshape_in_the_place_of_a_transpose_scrambles(order):
    array = counting((5, 3, 7))
    moved = array.transpose(order)
    assert is_scrambled(values(array), values(array.reshape(moved.shape)))
    assert not is_scrambled(values(array), values(moved))


@seeded
@given(shapes, st.data())
def test_a_crop_is_found_with_its_axis_and_its_end(shape, data):
    array, axis = counting(shape), data.draw(st.integers(0, len(shape) - 1))
    assert crop_of(values(array), values(np.delete(array, -1, axis))) == (axis, True)
    assert crop_of(values(array), values(np.delete(array, 0, axis))) == (axis, False)
    assert crop_of(values(array), values(np.delete(array, 0, axis) + 1000)) is None


@seeded
@given(shapes, st.integers(2, 4))
def test_repeated_rows_are_found_in_either_order(shape, times):
    array = counting(shape)
    assert repeats_rows(values(array), values(array.repeat(times, 0)))
    assert repeats_rows(values(array), values(np.concatenate([array] * times)))
    assert not repeats_rows(values(array), values(counting((shape[0] * times, *shape[1:]))))


def test_clipping_and_rounding_flatten_and_a_cast_or_a_sigmoid_does_not():
    scores = np.linspace(-30, 30, 50)
    assert flattening(values(scores), values(scores.clip(0, 1))) == (-30, 0)
    assert flattening(values(scores), values(scores.astype(int)))
    for kept in (scores.astype("float32"), 1 / (1 + np.exp(-scores)), scores / 255, scores.clip(-30 + 1e-6)):
        assert flattening(values(scores), values(kept)) is None
