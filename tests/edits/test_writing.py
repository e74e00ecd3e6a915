"""A patch changes its lines and nothing else about a file, in all its files or in none."""

import json
import linecache
import os
import py_compile
import resource
import subprocess
import sys
from pathlib import Path

import pytest

from dltriage.cli.fixing import fix
from dltriage.cli.output import print_report
from dltriage.edits import overwriting
from dltriage.edits.files import state_of, write_edits
from dltriage.messages import UserError
from dltriage.report import Edit, Error, Finding, Patch, Report

FILES = {
    "crlf": b"a = 1\r\nsize = 5\r\nb = 2\r\n",
    "mixed": b"a = 1\r\nsize = 5\nb = 2\r\nc = 3\n",
    "cr": b"a = 1\rsize = 5\rb = 2\r",
    "latin-1": "# coding: latin-1\n# café\nsize = 5  # déjà\n".encode("latin-1"),
    "gbk": "# coding: gbk\r\n# 模型\r\nsize = 5  # 大小\r\n".encode("gbk"),
    "bom": b"\xef\xbb\xbfsize = 5\r\n\x0c\n\tb = 2",
    "unended": b"a = 1\r\nsize = 5",
    "two-spellings": b"# coding: cp932\n# \x87\x90\nsize = 5\n",  # it would be encoded again as other bytes
}


def edit_of(file, content, old="size = 5", new="size = 40"):
    file.write_bytes(content)
    before = "".join(linecache.updatecache(str(file)))
    return Edit(None, None, str(file), before, before.replace(old, new))


def report_of(*edits):
    patch = Patch("", list(edits), verified=True)
    return Report(Error("E", ""), findings=[Finding("r", "likely", "h", patches=[patch])])


def stored(*edits):
    return Report.from_dict(json.loads(json.dumps(report_of(*edits).to_dict()))).findings[0].patches[0].edits


@pytest.fixture(autouse=True)
def in_the_project(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("dltriage.edits.places.starting_folder", os.getcwd)


@pytest.mark.parametrize("content", FILES.values(), ids=FILES)
def test_other_bytes_stay_and_the_printed_diff_goes_both_ways(tmp_path, capfdbinary, content):
    file, patched = tmp_path / "net.py", content.replace(b"size = 5", b"size = 40")
    edits = stored(edit_of(file, content))
    print_report(report_of(*edits), as_json=False)
    printed = capfdbinary.readouterr().out
    assert (write_edits(edits), file.read_bytes(), state_of(edits)) == ([str(file)], patched, "after")
    subprocess.run(["patch", "-R", "-p1"], input=printed, check=True)
    assert file.read_bytes() == content
    subprocess.run(["git", "apply"], input=printed, check=True)
    assert (file.read_bytes(), write_edits(edits)) == (patched, [])
    write_edits(edits, back=True)
    assert (file.read_bytes(), state_of(edits), os.listdir(tmp_path)) == (content, "before", ["net.py"])


@pytest.mark.parametrize(
    ("content", "old", "new", "patched"),
    [
        (b"a\nb\r\nc\n", "b\n", "b\nnew\n", b"a\nb\r\nnew\r\nc\n"),
        (b"a\r\nb", "b\n", "b\nnew\n", b"a\r\nb\r\nnew"),
        (b"\xef\xbb\xbfa\r\nb\n", "a\n", "new\na\n", b"\xef\xbb\xbfnew\r\na\r\nb\n"),
        (b"a\r\nb\r\nc\n", "b\n", "", b"a\r\nc\n"),
    ],
)
def test_lines_that_come_and_go(tmp_path, content, old, new, patched):
    edits = stored(edit_of(file := tmp_path / "net.py", content, old, new))
    write_edits(edits)
    assert file.read_bytes() == patched
    write_edits(edits, back=True)
    assert file.read_bytes() == content


def test_a_fix_whose_diff_was_not_printed_names_one_that_undoes_it(tmp_path, monkeypatch, capsys):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    file = tmp_path / "net.py"
    fix(report_of(edit_of(file, FILES["gbk"])), as_json=True, script=str(file))
    assert file.read_bytes() != FILES["gbk"]
    subprocess.run(capsys.readouterr().err.partition("To undo it: ")[2], shell=True, check=True, cwd="/")
    assert file.read_bytes() == FILES["gbk"]


def test_it_stays_the_same_file(tmp_path):
    real, link, counterpart = (tmp_path / name for name in ("real.py", "net.py", "counterpart.py"))
    real.touch(0o640)
    link.symlink_to(real)
    os.link(real, counterpart)
    if os.geteuid() == 0:
        os.chown(real, 1234, 1234)
    edit, was = edit_of(link, b"size = 5\n", new="size = 4"), real.stat()
    compiled = Path(py_compile.compile(str(real)))
    assert write_edits([edit]) == [str(real)]
    assert real.stat()[:6] == was[:6]  # mode, inode, device, links, owner, group
    assert (link.is_symlink(), counterpart.read_text(), compiled.exists()) == (True, "size = 4\n", False)


def test_one_file_that_cannot_be_patched_keeps_all_as_they_are(tmp_path):
    first = edit_of(tmp_path / "a.py", b"size = 5\n")
    second = edit_of(tmp_path / "b.py", FILES["latin-1"], new="大小 = 4")
    with pytest.raises(UserError, match=r"No file was changed: b.py is in iso-8859-1"):
        write_edits([first, second])
    (tmp_path / "b.py").write_text("other = 1\n")
    with pytest.raises(UserError, match=r"b.py has been edited"):
        write_edits([first, second])
    assert ((tmp_path / "a.py").read_text(), state_of([first, second])) == ("size = 5\n", "changed")


@pytest.mark.parametrize("room", [5, 2000])  # too little for a spare copy; too little for the second file to grow
def test_no_room_leaves_every_file_as_it_was(tmp_path, room):
    edits = [edit_of(tmp_path / "a.py", b"size = 5\n"), edit_of(tmp_path / "b.py", b"size = 5\n", new="x" * 3000)]
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))
    try:
        with pytest.raises(UserError, match=r"No file was changed: .*\.py: File too large"):
            write_edits(edits)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.py": "size = 5\n", "b.py": "size = 5\n"}


def test_an_interrupt_between_two_files_puts_the_first_back(tmp_path):
    edits = [edit_of(tmp_path / name, b"size = 5\n") for name in ("a.py", "b.py")]

    def interrupt(frame, event, _):
        if event == "call" and frame.f_code is overwriting._write.__code__ and frame.f_locals["path"].endswith("b.py"):
            raise KeyboardInterrupt

    sys.setprofile(interrupt)
    with pytest.raises(KeyboardInterrupt):
        write_edits(edits)
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"a.py": "size = 5\n", "b.py": "size = 5\n"}
