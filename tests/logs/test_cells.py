"""Notebooks are read as nbformat defines them."""

import json

import nbformat
import pytest

from dltriage.capture.logs.cells import read_notebook
from tests.logs.support import finding_of

SOURCE = 'note = "a\x0cb\u2028c"\nloss = criterion(out, y)'
TRACEBACK = ["Cell In[2], line 2\n----> 2 loss = criterion(out, y)", "IndexError: Target 5 is out of bounds."]


def saved(*outputs, **fields):
    cell = nbformat.v4.new_code_cell(SOURCE, execution_count=2, outputs=list(outputs), **fields)
    return nbformat.v4.new_notebook(cells=[nbformat.v4.new_markdown_cell("x"), cell])


@pytest.mark.parametrize("version", [3, 4])
def test_lines_are_counted_as_python_counts_them(version):
    error = nbformat.v4.new_output("error", ename="IndexError", evalue="", traceback=TRACEBACK)
    [origin] = finding_of(nbformat.writes(saved(error, id="a1"), version))["origins"]
    assert (origin["cell"], origin["cell_id"], origin["line"]) == (2, "a1" if version == 4 else None, 2)


def test_a_stream_that_was_flushed_within_a_line():
    text = "\n".join(TRACEBACK)
    pieces = [nbformat.v4.new_output("stream", name="stderr", text=part) for part in (text[:-20], text[-20:])]
    assert finding_of(nbformat.writes(saved(*pieces)))["rule"] == "label-out-of-range"


def test_every_worksheet_of_format_3_with_lines_that_lack_their_ends():
    sheets = [{"cells": [{"cell_type": "code", "input": [name, "b"]}]} for name in "xy"]
    assert [cell.source for cell in read_notebook(json.dumps({"worksheets": sheets}), "").cells] == ["x\nb", "y\nb"]


def test_colab_keeps_a_cells_id_in_its_metadata():
    cells = [{"cell_type": "code", "source": "x", "metadata": {"id": "a1"}}]
    assert read_notebook(json.dumps({"cells": cells}), "").cells[0].id == "a1"
