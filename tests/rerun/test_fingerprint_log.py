"""Looking at a cell's variables takes bounded work, and what was not seen is never taken to be unchanged."""

import argparse
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch

from dltriage.history.flow import Flow
from dltriage.history.log import Execution, History
from dltriage.history.source import Source
from dltriage.rerun.fingerprint_log import FingerprintLog
from dltriage.rerun.intact import Intactness


class Notebook:
    def __init__(self, **names):
        self.names, self.fingerprints, self.history = {}, FingerprintLog(), History()
        self.run("import argparse, numpy as np, pandas as pd, torch")
        self.names.update(names)

    def run(self, *cells):
        for text in cells:
            position = len(self.history.executions)
            self.fingerprints.before_cell(text, self.names, position)
            self.history.executions.append(Execution(Source(text)))
            exec(text, self.names)
            self.fingerprints.after_cell(self.names, position)
        return self

    def is_intact(self, name, position):
        flow = Flow(self.history, lambda _: False)
        user = next(statement for statement in flow.statements if statement.position == position)
        return Intactness(flow, self.names, self.fingerprints, len(self.history.executions)).holds(
            flow.current[name], user
        )


def work_around(text, names):
    """The calls that are made, and the most memory that is taken. A loop in C shows in the second."""
    calls, fingerprints = [0], FingerprintLog()
    tracemalloc.start()
    sys.setprofile(lambda *_: calls.__setitem__(0, calls[0] + 1))
    try:
        fingerprints.before_cell(text, names, 0)
        return calls[0], tracemalloc.get_traced_memory()[1]
    finally:
        sys.setprofile(None)
        tracemalloc.stop()


@pytest.mark.parametrize(
    "make",
    [
        lambda: [set(range(50_000))] * 100,
        lambda: [list(range(100_000))] * 150,
        lambda: [[[{"a": 1.5, "b": None}] * 1000] * 1000] * 1000,
        lambda: [torch.ones(3)] * 100_000,
        lambda: np.broadcast_to(np.array("x" * 100_000), 10**6),
        lambda: pd.DataFrame({n: pd.array([1], "Int64") for n in range(2000)}),
    ],
)
def test_the_work_is_bounded_whatever_is_named(make):
    names = dict.fromkeys((f"v{n}" for n in range(300)), make())
    calls, memory = work_around(" ".join(names) + " word" * 10**6, names)
    assert calls < 500_000
    assert memory < 8 * 2**20


def test_large_values_do_not_starve_a_small_one_and_count_as_changed():
    large = {f"big{n}": np.zeros(500_000) for n in range(40)}
    notebook = Notebook(**large).run("small = [1, 2]", f"len([{', '.join(large)}, small])")
    assert notebook.is_intact("small", 2)
    assert notebook.is_intact("big0", 2)
    assert not notebook.is_intact("big39", 2)


def test_a_variable_that_no_cell_named_is_not_taken_to_be_old():
    notebook = Notebook().run(
        "def make():\n    global data\n    data = [1]", "make()", "def use():\n    len(data)", "use()"
    )
    assert notebook.fingerprints.unchanged_since("data") == 3


@pytest.mark.parametrize(
    ("made", "change"),
    [
        ("data = big[1:]", "big[7] = 1"),
        ("data = {'labels': big}", "big[7] = 1"),
        ("data = torch.from_numpy(big)", "big[7] = 1"),
        ("data = {'labels': big}", "part = data.get('labels'); part[7] = 1; del part"),
        ("data = big", "np.add.at(data, [7], 1)"),
    ],
)
def test_a_sample_is_not_trusted_against_a_later_write(made, change):
    notebook = Notebook().run("big = np.zeros(3_000_001)", made, "len(data)", "other = big.copy(); other[7] = 1")
    assert notebook.is_intact("data", 3)
    assert not notebook.run(change).is_intact("data", 3)


@pytest.mark.parametrize(
    ("value", "change"),
    [
        (lambda: argparse.Namespace(classes=3), lambda data: setattr(data, "classes", 4)),
        (lambda: {"a": 1}, lambda data: data.update(b=data.pop("a"))),
        (lambda: [-1, -2, 0], lambda data: data.insert(0, data.pop(1))),
        (lambda: [0.5] * 5000, lambda data: data.__setitem__(7, 0.25)),
        (lambda: np.zeros(300_000), lambda data: data.put(7, 1)),
        (lambda: torch.zeros(300_000), lambda data: data.data.__setitem__(7, 1)),
    ],
)
def test_a_small_change_out_of_sight_is_noticed(value, change):
    notebook = Notebook(make=value).run("data = make()", "repr(type(data))")
    assert notebook.is_intact("data", 2)
    change(notebook.names["data"])
    assert not notebook.is_intact("data", 2)


def test_what_later_cells_changed_is_kept_from_an_older_failures_diagnosis():
    notebook = Notebook().run("a, b, c = np.ones(3), np.ones(3), np.ones(3)", "len(a)")
    notebook.run("a[0] = 2", "np.add.at(b, [0], 1)", "total = np.sum(c)")
    flow = Flow(notebook.history, lambda _: False)
    intactness = Intactness(flow, notebook.names, notebook.fingerprints, len(notebook.history.executions))
    assert [name for name in "abc" if intactness.is_as_left_by(flow.current[name], 2)] == ["c"]
