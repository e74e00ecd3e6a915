import os

import pytest

from tests.support.kernel import Kernel
from tests.support.notebook import IMPORTS


@pytest.fixture(scope="session", autouse=True)
def private_state_folder(tmp_path_factory):
    """So that the crashes that tests cause stay out of the developer's journal, whatever their locale."""
    os.environ["XDG_STATE_HOME"] = str(tmp_path_factory.mktemp("state"))
    os.environ["LANGUAGE"] = "en"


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
