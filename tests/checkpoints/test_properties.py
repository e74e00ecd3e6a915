"""Seeded, so that a failure can be repeated. `benchmarks/fuzz_checkpoints.py` goes on for longer."""

from random import Random

import pytest
import safetensors.torch
import torch

from dltriage.checkpoints.advice import in_safe_order
from dltriage.checkpoints.comparison import compare
from dltriage.checkpoints.contents import Checkpoint, Tensor
from dltriage.checkpoints.reading import read_checkpoint
from dltriage.messages import UserError
from tests.checkpoints.samples import described, listed, mutated, saved, survives, write_samples
from tests.support.versions import is_met

KINDS = "zip model legacy deflated safetensors index text-pickle pdparams tar gzip fluid-tar v2 fluid".split()
DTYPES = "bool uint8 int8 int16 int32 int64 uint16 float16 bfloat16 float32 float64 float8_e4m3fn float8_e5m2".split()
if not is_met("torch>=2.9"):
    DTYPES.remove("uint16")  # torch 2.5 cannot save it


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    return write_samples(tmp_path_factory.mktemp("samples"))


@pytest.fixture(params=KINDS)
def sample(request, samples):
    file, path = samples[request.param]
    data = file.read_bytes()
    yield file, path, data, read_checkpoint(path)
    file.write_bytes(data)


@pytest.mark.parametrize("seed", range(20))
def test_what_was_saved_is_what_is_listed(tmp_path, seed):
    random = Random(seed)
    state = {
        "".join(random.choices('ab.01_ é层"\n', k=random.randint(1, 12))): torch.zeros(
            random.choices([0, 1, 2, 7], k=random.randrange(4)), dtype=getattr(torch, random.choice(DTYPES))
        )
        for _ in range(random.randint(1, 30))
    }
    safetensors.torch.save_file(state, tmp_path / "safetensors")
    saved(tmp_path / "zip", state, pickle_protocol=random.randint(2, 5))
    saved(tmp_path / "legacy", state, pickle_protocol=random.randint(2, 5), _use_new_zipfile_serialization=False)
    for path in tmp_path.iterdir():
        assert listed(path) == described(state), path.name


def test_a_cut_file_is_called_truncated(sample):
    file, path, data, original = sample
    for length in [len(data) - 1, *Random(0).choices(range(512 if len(data) > 600 else 21, len(data)), k=25)]:
        file.write_bytes(data[:length])
        try:
            found = read_checkpoint(path)
        except UserError as error:
            assert "It is truncated" in str(error) or "is truncated or not valid" in str(error), length
        else:  # a tar ends in padding
            assert found == original and found.format.endswith("-tar"), length


def test_a_damaged_file_is_read_or_refused(sample):
    file, path, data, original = sample
    random, outcomes = Random(0), set()
    for _ in range(60):
        file.write_bytes(mutated(data, random))
        outcomes.add(survives(path, original))
    assert False in outcomes


@pytest.mark.parametrize("seed", range(20))
def test_distinct_layers_are_found_again_after_a_shift_and_a_prefix(seed):
    random = Random(seed)
    widths = random.sample(range(1, 99), random.randint(6, 30))
    kept = sorted(random.sample(widths, len(widths) - random.randint(1, 2)), key=widths.index)
    a, b = (
        Checkpoint("torch", {(): {f"{prefix}net.{at}.w": Tensor((width,), None) for at, width in enumerate(side)}})
        for prefix, side in ((random.choice(["", "module."]), widths), (random.choice(["", "_orig_mod."]), kept))
    )
    [difference] = compare(a, b)
    assert {new: a.parts[()][old] for old, new in difference.match.keys.items()} == b.parts[()]


def test_renaming_in_the_given_order_overwrites_nothing():
    random = Random(0)
    for _ in range(300):
        pairs = zip(random.sample("abcdefg", 5), random.sample("abcdefg", 5), strict=True)
        renames = {old: new for old, new in pairs if old != new}
        folder = {name: name for name in renames}
        for old, new in in_safe_order(renames):
            assert new not in folder
            folder[new] = folder.pop(old)
        assert folder == {new: old for old, new in renames.items()}
