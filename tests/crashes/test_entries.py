"""Journals as users have them on disk. A file in tests/stored is never edited: a new format adds one."""

import json
from dataclasses import replace
from pathlib import Path

import pytest

from dltriage.explaining.crashes import explain_crash
from dltriage.journal.entry import Cell, Entry, Memory
from dltriage.messages import set_language

STORED = sorted((Path(__file__).resolve().parents[1] / "stored").glob("journal-v*.json"))


@pytest.mark.parametrize("path", STORED, ids=lambda path: path.stem)
def test_a_stored_journal_opens_whole(path):
    data = json.loads(path.read_text())
    entry = Entry.from_dict(data)
    assert {key: entry.to_dict()[key] for key in data if key != "version"} == {
        key: value for key, value in data.items() if key != "version"
    }
    [finding] = explain_crash(entry).findings
    assert "SIGABRT" in finding.headline
    assert [(origin.cell, origin.line) for origin in finding.origins] == [(2, 4), (3, 1)]


@pytest.mark.parametrize(
    ("killed_for_memory", "free", "says"), [(True, 2**33, "struck at that moment"), (False, 2**20, "Almost no RAM")]
)
def test_a_kill_for_memory(killed_for_memory, free, says):
    entry = Entry.from_dict(json.loads(STORED[-1].read_text()))
    samples = [Memory(0.0, 2**30, 2**33, 2**34), Memory(20.0, 2**33, free, 2**34)]
    entry = replace(entry, stack="", status=-9, killed_for_memory=killed_for_memory, memory=samples)
    [finding] = explain_crash(entry).findings
    assert ("ran out of memory" in finding.headline, says in finding.explanation) == (True, True)
    assert any("from 1.0 GiB to 8.0 GiB in 20 s" in row.value for row in finding.evidence)


def test_a_card_keeps_no_secret_of_the_dead_kernels_cells_and_a_copy_no_output():
    cells = [Cell('word = "sunshine"', "a", 1), Cell('link = connect("db", "me", word)', "b", 2)]
    entry = Entry([], "host", 1, 0.0, status=-6, running=True, cells=cells, output="refused sunshine and typedword\n")
    set_language("zh")
    try:
        report = explain_crash(entry)
    finally:
        set_language("auto")
    assert "refused <removed> and typedword" in json.dumps(report.to_dict())
    assert ("SIGABRT" in (copied := report.to_markdown()), "typedword" in copied) == (True, False)
