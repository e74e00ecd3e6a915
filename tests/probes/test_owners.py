"""Memory is judged by its owner, also where its addresses are in use again."""

import io
import mmap
import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import torch

from dltriage.probes.evaluate import item
from dltriage.probes.memory.owners import is_safe_to_read
from dltriage.probes.objects import UNKNOWN
from dltriage.probes.tally import FINITE, tally_of
from dltriage.rerun.handover import Handover

NUMBERS = np.arange(1000)


def loaded(value):
    torch.save(value, file := io.BytesIO())
    return torch.load(io.BytesIO(file.getvalue()))


@pytest.mark.parametrize(
    "make",
    [
        lambda: torch.from_numpy(NUMBERS[::2]),
        lambda: torch.arange(1000).numpy(),
        lambda: loaded(torch.arange(1000)),
        lambda: torch.arange(1000).share_memory_(),
        lambda: torch.frombuffer(bytearray(1000), dtype=torch.uint8),
        lambda: pickle.loads(pickle.dumps(NUMBERS)),
        lambda: pd.read_csv(io.StringIO("a,b\n1,x\n2,y\n"))["a"],
        lambda: pa.table({"a": NUMBERS}).to_pandas()["a"],
        lambda: pa.table({"a": NUMBERS}).to_pandas(split_blocks=True)["a"],
        lambda: pa.array(list(range(1000))).to_numpy(),
    ],
)
def test_ordinary_data_is_counted_and_handed_over(make):
    assert tally_of(make(), FINITE) is not None
    assert Handover({"data": make()}).accepts("data")


def test_memory_that_went_to_another_owner_is_not_taken_for_the_users():
    block = mmap.mmap(-1, 2**20)
    view = np.ndarray(2**17, "int64", buffer=block)
    values = [view, torch.from_numpy(view), pd.Series(view, copy=False)]
    assert all(tally_of(value, FINITE) for value in values)
    block.close()
    with mmap.mmap(-1, 2**20):  # as a rule, at the same address
        assert [tally_of(value, FINITE) for value in values] == [None] * 3
        assert item(view, 0) is UNKNOWN


def test_a_view_whose_owner_has_moved_is_not_read():
    buffer, tensor = bytearray(800), torch.arange(100)
    views = [np.ndarray(100, "int64", buffer=buffer), tensor.numpy()]
    buffer.clear()
    tensor.share_memory_()
    assert not any(map(is_safe_to_read, views))


def test_an_arrow_file_that_was_written_anew_is_not_followed(tmp_path):
    path, table = tmp_path / "texts.arrow", pa.table({"text": ["word"] * 1000})
    with pa.ipc.new_stream(str(path), table.schema) as writer:
        writer.write_table(table)
    column = pa.ipc.open_stream(pa.memory_map(str(path))).read_all()["text"]
    assert is_safe_to_read(column)
    path.write_bytes(b"\x7f" * path.stat().st_size)
    assert not is_safe_to_read(column)
