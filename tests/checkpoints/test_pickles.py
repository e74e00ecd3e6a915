import os
import pickle
import zipfile

import numpy
import pytest

from dltriage.checkpoints.pickles import imports_of


class MakesAFolder:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (self.path,)


def archive(path, data):
    with zipfile.ZipFile(path, "w") as file:
        file.writestr("archive/data.pkl", data)
    return str(path)


def test_it_names_what_the_file_imports_and_runs_none_of_it(tmp_path):
    content = {"epoch": 1, "best": numpy.float32(1), "hook": MakesAFolder(str(tmp_path / "made"))}
    found = imports_of(archive(tmp_path / "w.pt", pickle.dumps(content, protocol=2)))
    assert (found.keys["numpy.dtype"], found.keys[f"{os.name}.mkdir"], found.dtypes) == ("best", "hook", {"f4"})
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("data", [b"", b"\x80\x02}", b"\xff\xff"])
def test_a_damaged_file_gives_nothing(tmp_path, data):
    (tmp_path / "raw.pt").write_bytes(data)
    assert imports_of(str(tmp_path / "raw.pt")) is None
    assert imports_of(archive(tmp_path / "w.pt", data)) is None
