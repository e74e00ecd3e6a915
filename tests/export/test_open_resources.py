"""An export leaves the kernel's locks and the user's shared memory as they are."""

import sqlite3
import uuid
from contextlib import closing
from multiprocessing.shared_memory import SharedMemory

import pytest

from tests.support.repro import export, run_elsewhere

pytestmark = pytest.mark.kernel
LOSS = "F.cross_entropy(torch.ones(12, 3), labels)"


def query(file, *statements):
    with closing(sqlite3.connect(file, isolation_level=None)) as connection:
        return [connection.execute(statement).fetchall() for statement in statements][-1]


def test_an_open_database_keeps_its_locks(kernel):
    file, rows = kernel.folder / "stars.db", ", ".join(["(1), (2), (3)"] * 4)
    query(file, "pragma journal_mode=wal", "create table stars(value)", f"insert into stars values {rows}")
    reading = "labels = torch.tensor([row[0] for row in connection.execute('select * from stars')])"
    kernel.cells("import sqlite3\nconnection = sqlite3.connect('stars.db')", reading)
    assert kernel.run(LOSS).error
    export(kernel)
    query(file, "select count(*) from stars")  # without those locks, it takes itself for the last user
    kernel.cells("connection.execute('insert into stars values (4)')\nconnection.commit()")
    assert query(file, "select count(*) from stars") == [(13,)]


def test_a_file_that_was_left_open_is_still_embedded(kernel):
    (kernel.folder / "stars.txt").write_text("1\n2\n3\n" * 4)
    kernel.cells("file = open('stars.txt')", "labels = torch.tensor([int(line) for line in file])")
    assert kernel.run(LOSS).error
    assert run_elsewhere(export(kernel)[1])[0][0] == "IndexError"


def test_the_exported_notebook_does_not_write_to_shared_memory(kernel):
    block = SharedMemory(f"test{uuid.uuid4().hex[:8]}", create=True, size=12)
    try:
        attaching = f"from multiprocessing import shared_memory\nblock = shared_memory.SharedMemory({block.name!r})"
        kernel.cells(attaching, "view = np.ndarray(12, 'u1', block.buf)\nview += 1", "labels = torch.tensor(view) + 3")
        assert kernel.run(LOSS.replace("labels", "labels.long()")).error
        run_elsewhere(export(kernel)[1])
        assert set(block.buf) == {1}
    finally:
        block.close()
        block.unlink()
