"""An export leaves the locks, shared memory, files and settings around the kernel as they are."""

import json
import sqlite3
import uuid
from contextlib import closing
from multiprocessing.shared_memory import SharedMemory

import pytest

from tests.support.repro import code_of, export, run_elsewhere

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


def test_the_paths_in_a_table_lead_into_the_notebooks_own_folder(kernel):
    rows = (f"{kernel.folder}/out/{at}.png,{at % 3 + 1}" for at in range(12))
    (kernel.folder / "out").mkdir()
    (kernel.folder / "rows.csv").write_text("\n".join(["path,stars", *rows]))
    reading = "labels = torch.tensor([row.stars for row in pd.read_csv('rows.csv').itertuples() if row.path])"
    kernel.cells("import pandas as pd", reading)
    assert kernel.run(LOSS.replace("12", "len(labels)")).error
    code = "\n".join(code_of(export(kernel)[1]))
    assert ("out/" in code, str(kernel.folder) in code) == (True, False)


def test_the_keys_in_a_variables_document_are_left_out(kernel):
    settings = {"classes": 3, "db": {"pass": "Tr0ub4dor-horse"}, "comet": "Zq81kPx0Lm44aaBv7TgHy2WeR"}
    kernel.value(f"__import__('os').environ.update(SETTINGS={json.dumps(settings)!r})")
    kernel.cells("import json, os\nlabels = torch.arange(12) % json.loads(os.environ['SETTINGS'])['classes'] + 1")
    assert kernel.run(LOSS).error
    code = "\n".join(code_of(export(kernel)[1]))
    assert ['"classes": 3' in code, "Tr0ub4dor" in code, "Zq81kPx0" in code] == [True, False, False]
