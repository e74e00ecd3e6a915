import os
from pathlib import Path

import pytest


@pytest.mark.kernel
@pytest.mark.skipif("PINS" not in os.environ, reason="only for a run on pinned versions")
def test_kernels_really_run_on_the_pins(bare_kernel):
    pins = dict(line.split("==") for line in Path(os.environ["PINS"]).read_text().split())
    modules = {name: name.replace("ipython", "IPython") for name in pins}
    assert {name: bare_kernel.value(f"__import__({module!r}).__version__") for name, module in modules.items()} == pins
