"""Export a reproduction, and run it as a stranger would: in an empty folder, with no dltriage."""

import re

import nbformat

from tests.support.kernel import SHORT_TRACEBACKS, Kernel

WITHOUT_DLTRIAGE = "import sys; sys.modules.update({name: None for name in sys.modules if name.startswith('dltriage')})"


def export(kernel, options=""):
    """What the user is told, and the notebook."""
    shown = kernel.run(f"%dltriage repro out.ipynb {options}")
    assert shown.error is None, f"{shown.error}: {shown.message}"
    notebook = nbformat.read(kernel.folder / "out.ipynb", 4)
    nbformat.validate(notebook)
    return shown.text, notebook


def code_of(notebook):
    return [cell.source for cell in notebook.cells if cell.cell_type == "code"]


def run_elsewhere(notebook, gpu=True, change=lambda source: source):
    """The first error, and whether it came from the last code cell."""
    with Kernel(gpu, arguments=SHORT_TRACEBACKS) as kernel:
        kernel.cells(WITHOUT_DLTRIAGE)
        cells = code_of(notebook)
        for at, cell in enumerate(cells, 1):
            if (result := kernel.run(change(cell))).error:
                return gist(result), at == len(cells)
    return None, False


def gist(result):
    """An error without its numbers, which fewer rows may change."""
    return result.error, re.sub(r"[\d.]+( \w?i?B\b| bytes)?", "", result.message.strip().partition("\n")[0])[:70]
