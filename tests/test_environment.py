"""The versions that we claim are the versions that the tests run on."""

import os
import re
from pathlib import Path

import pytest
from packaging.version import Version

ROOT = Path(__file__).resolve().parents[1]


def pins_in(path):
    text = path.read_text()
    included = [pins_in(path.parent / name) for name in re.findall(r"(?m)^-r (\S+)", text)]
    own = {name: Version(number) for name, number in re.findall(r"(?m)^([\w-]+)==(\S+)", text)}
    return {name: number for pins in (*included, own) for name, number in pins.items()}


@pytest.mark.kernel
@pytest.mark.skipif("PINS" not in os.environ, reason="only for a run on pinned versions")
def test_kernels_really_run_on_the_pins(bare_kernel):
    pins = pins_in(Path(os.environ["PINS"]))
    bare_kernel.cells("import IPython, ipykernel\nfrom importlib.metadata import version")
    found = bare_kernel.value(f"{{name: version(name) for name in {list(pins)}}}")
    found.update(bare_kernel.value("dict(ipython=IPython.__version__, ipykernel=ipykernel.__version__)"))
    assert {name: Version(Version(number).public) for name, number in found.items()} == pins


def test_the_oldest_stack_pins_every_lower_bound():
    bounds = re.findall(r'"([\w-]+)>=([\d.]+)', (ROOT / "pyproject.toml").read_text())
    pins = pins_in(ROOT / "requirements" / "stacks" / "oldest.txt")
    assert {"ipython", "torch", "transformers"} <= dict(bounds).keys()
    assert {name: pins.get(name) for name, _ in bounds} == {name: Version(number) for name, number in bounds}
