"""An array can outlive its memory. Such a one is never read, and ordinary data is read as before."""

import pytest

from tests.support.kernel import SHORT_TRACEBACKS, Kernel
from tests.support.notebook import IMPORTS, MODEL, cause, fail

pytestmark = pytest.mark.kernel
PRELUDE = """
import ctypes, mmap, os, types
from multiprocessing.shared_memory import SharedMemory
import pandas as pd, pyarrow as pa, datasets, safetensors.torch
from PIL import Image
stars = np.tile([1, 2, 3], 20_000)
def shared():
    block = SharedMemory(create=True, size=stars.nbytes)
    block.unlink()
    view = np.ndarray(stars.shape, stars.dtype, buffer=block.buf)
    view[:] = stars
    return block, view
def saved(name):
    stars.tofile(name)
    return name
"""
OVER_A_VIEW = {
    "array": "view",
    "windows": "np.lib.stride_tricks.sliding_window_view(view, 1)[:, 0]",
    "ctypes": "np.ctypeslib.as_array((ctypes.c_int64 * len(view)).from_address(view.ctypes.data))",
    "interface": "np.asarray(types.SimpleNamespace(__array_interface__=view.__array_interface__))",
    "tensor": "torch.from_numpy(view)",
    "buffer tensor": "torch.frombuffer(view, dtype=torch.int64)",
    "dlpack": "torch.from_dlpack(torch.from_numpy(view).__dlpack__())",
    "back again": "torch.from_numpy(view).numpy()",
    "column": "pd.Series(view, copy=False)",
    "arrow column": "pd.Series(pd.arrays.ArrowExtensionArray(pa.array(view)))",
    "picture": "Image.fromarray(view.view('uint8').reshape(600, -1))",
}
OVER_A_FILE = {
    "memmap view": "np.asarray(np.memmap(saved('a.bin'), 'int64', 'r'))",
    "from_file": "torch.from_file(saved('b.bin'), size=len(stars), dtype=torch.int64)",
    "load": "torch.save(torch.tensor(stars), 'c.bin') or torch.load('c.bin', mmap=True)",
    "safetensors": "safetensors.torch.save_file({'a': torch.tensor(stars)}, 'd.bin') or "
    "safetensors.torch.load_file('d.bin')['a']",
    "dataset": "datasets.Dataset.from_dict({'y': stars}).map(dict, batched=True, cache_file_name='./e.bin')",
}
# It fails on its own copy, and the trail leads on to `odd`.
FAILING = "F.cross_entropy(torch.ones(3, 3), kept if always else {})"
ACCEPTS = "__import__('dltriage.rerun.handover').rerun.handover.Handover(things).accepts({!r})"


@pytest.fixture
def kernel():
    with Kernel(arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells("%load_ext dltriage", IMPORTS, PRELUDE)
        yield kernel


def things(makers):
    return "things = {" + ", ".join(f"{name!r}: {code}" for name, code in makers.items()) + "}"


def assert_never_read(kernel, names):
    kernel.cells("kept, always = torch.tensor([1, 2, 3]), True")
    for name in names:
        assert kernel.cell(f"odd = things[{name!r}]", timeout=30).error is None
        operand = "odd['y'][:3]" if name == "dataset" else "torch.as_tensor(odd)[:3] + odd[-1] + odd.max()"
        assert kernel.cell(FAILING.format(operand), timeout=30).cards, name
        assert not kernel.value(ACCEPTS.format(name)), name


def test_a_cell_that_closes_its_shared_memory_is_healthy(kernel):
    kernel.cells("block, view = shared()")
    assert kernel.cell("result = view.copy(); block.close()", timeout=30).error is None
    kernel.cells("block, view = shared()", things(OVER_A_VIEW), "block.close()")
    assert_never_read(kernel, OVER_A_VIEW)


def test_a_mapped_file_is_read_only_while_it_is_whole(kernel):
    kernel.cells(things(OVER_A_FILE))
    assert [name for name in OVER_A_FILE if not kernel.value(ACCEPTS.format(name))] == []
    kernel.cells("labels = things['load']")
    kernel.cell("F.cross_entropy(torch.ones(60_000, 3), labels)")
    assert kernel.report()["findings"][0]["rule"] == "label-offset"
    kernel.cells("for name in 'abcde':\n    os.truncate(f'{name}.bin', 0)")
    assert_never_read(kernel, OVER_A_FILE)


def test_a_rerun_rebuilds_what_has_lost_its_memory(kernel):
    setup = "block = mmap.mmap(-1, 96)\nview = np.ndarray(12, 'int64', buffer=block)\nview[:] = [1, 2, 3] * 4"
    loss = "F.cross_entropy(model(torch.ones(12, 2).cuda()), labels.cuda()).item()"
    fail(kernel, setup, "labels = torch.from_numpy(view)", MODEL, loss)
    kernel.cells("block.close()")
    cause(kernel.rerun())


def test_a_tensor_that_was_looked_at_can_still_be_resized(kernel):
    kernel.cells("grown = torch.tensor([1, 2, 3])")
    assert kernel.cell("F.cross_entropy(torch.ones(3, 3), grown)").cards
    kernel.cells("grown.resize_(1000)", "grown.untyped_storage().resize_(0)", "grown;")
