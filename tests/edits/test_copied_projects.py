"""A saved card patches the project that its notebook is in now, and never the one that it was copied from."""

import json
import os
import shutil
import sys
import types

import pytest

from dltriage.edits.files import located, state_of, write_edits
from dltriage.messages import UserError
from dltriage.report import Report
from tests.support.stored import STORED

OLD = json.loads(STORED[0].with_name("file-edit-v1.json").read_text())
[OLD_EDIT] = OLD["findings"][0]["patches"][0]["edits"]
LAYOUTS = {"beside": (".", "net.py"), "below": (".", "src/net.py"), "above": ("notebooks", "src/net.py")}


def saved_edits(version, file, folder):
    """As that format's release saved them, for a project in this place."""
    text = (STORED[0].with_name("file-edit-v1.json") if version == 1 else STORED[1]).read_text()
    text = text.replace("/tmp/project/net.py", str(file)).replace("/tmp/project", str(folder))
    return Report.from_dict(json.loads(text)).findings[0].patches[0].edits


def project(tmp_path, version, notebook=".", module="net.py"):
    root = tmp_path / "original"
    for folder in (root / notebook, (root / module).parent):
        folder.mkdir(parents=True, exist_ok=True)
    (root / module).write_text(OLD_EDIT["before"])
    return root, saved_edits(version, root / module, root / notebook)


def test_an_old_report_opens_whole_and_is_saved_again_without_the_file():
    report = Report.from_dict(OLD)
    [edit] = report.findings[0].patches[0].edits
    assert (edit.before, edit.after) == (OLD_EDIT["before"], OLD_EDIT["after"])
    saved = report.to_dict()
    assert (saved["version"], "TOKEN" in edit.before, "TOKEN" in json.dumps(saved)) == (2, True, False)
    assert Report.from_dict(saved).to_markdown() == report.to_markdown()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("notebook", "module"), LAYOUTS.values(), ids=LAYOUTS)
def test_the_copy_is_patched_and_reverted(tmp_path, version, notebook, module):
    root, edits = project(tmp_path, version, notebook, module)
    copy = shutil.copytree(root, tmp_path / "copy")
    assert write_edits(edits, str(copy / notebook)) == [str(copy / module)]
    assert ((root / module).read_text(), (copy / module).read_text()) == (OLD_EDIT["before"], OLD_EDIT["after"])
    shutil.rmtree(root)
    write_edits(edits, str(copy / notebook), back=True)
    assert (copy / module).read_text() == OLD_EDIT["before"]


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize("make", [lambda *_: None, os.symlink, os.link, lambda _, path: path.write_text("x = 1\n")])
def test_a_copy_without_that_file_of_its_own_is_refused(tmp_path, version, make):
    root, edits = project(tmp_path, version)
    (copy := root / "copy").mkdir()
    make(root / "net.py", copy / "net.py")
    with pytest.raises(UserError, match=r"no such file of its own|has been edited"):
        write_edits(edits, str(copy))
    assert ((root / "net.py").read_text(), state_of(edits, str(copy))) == (OLD_EDIT["before"], "changed")


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.parametrize(("notebook", "module"), LAYOUTS.values(), ids=LAYOUTS)
def test_a_project_that_has_stayed_is_patched(tmp_path, monkeypatch, version, notebook, module):
    root, edits = project(tmp_path, version, notebook, module)
    if version == 1 and notebook != ".":  # only the kernel can tell that this file belongs to the notebook
        monkeypatch.setitem(sys.modules, "net", imported := types.ModuleType("net"))
        imported.__file__ = str(root / module)
    assert located(edits[0], str(root / notebook)) == str(root / module)
