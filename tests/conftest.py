import pytest

from tests.support.kernel import Kernel
from tests.support.notebook import IMPORTS


@pytest.fixture
def bare_kernel():
    """A kernel with a GPU, in which nothing has run."""
    with Kernel() as kernel:
        yield kernel


@pytest.fixture
def kernel(bare_kernel):
    """The same, with the extension loaded in cell 1 and torch imported in cell 2."""
    bare_kernel.cells("%load_ext dltriage", IMPORTS)
    return bare_kernel
