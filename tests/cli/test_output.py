"""What the commands print survives any name, any encoding and a reader that has left."""

import os
import subprocess
import sys

import pytest

from dltriage.cli import main
from dltriage.cli.output import card_text
from dltriage.report import Edit, Error, Finding, Patch, Report
from tests.logs.support import traceback
from tests.render.support import UNSAFE
from tests.support.command import dltriage, user_environment


@pytest.mark.parametrize("command", ["run", "explain", "checkpoint", "rules"])
def test_a_refusal_is_one_plain_line(capsys, command):
    assert main([command, "a\nb\x1b[2J\udcff\u202e.py"]) == 2
    [line] = capsys.readouterr().err.splitlines()
    assert r"a\nb\x1b[2J\udcff\u202e.py" in line


@pytest.mark.parametrize("name", ["a b.py", "项目.py", 'it\'s "x".py', "a\nb\t\x1b.py", "a\udcff.py"])
def test_the_diff_applies_to_a_file_of_any_name(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    (tmp_path / name).write_text("x = 1\n")
    patch = Patch("", [Edit(None, None, str(tmp_path / name), "x = 1\n", "x = 2\n")])
    shown = card_text(Report(Error("E", ""), findings=[Finding("r", "likely", "h", patches=[patch])]))
    assert not UNSAFE.search(shown)
    subprocess.run(["git", "apply"], input=shown + "\n", text=True, check=True)
    assert (tmp_path / name).read_text() == "x = 2\n"


def test_an_encoding_that_lacks_our_marks_and_the_users_words():
    environment = user_environment(PYTHONIOENCODING="ascii")
    log = traceback(f"criterion(out, 标签)  # {'long ' * 40}", "IndexError: Target 5 is out of bounds.")
    shown = dltriage("explain", "-", input=log, env=environment).stdout
    assert (r"\u6807\u7b7e" in shown, "..." in shown, r"\u2026" in shown) == (True, True, False)
    assert dltriage("--language", "zh", "--help", env=environment).returncode == 0


def test_a_reader_that_has_left():
    reading, writing = os.pipe()
    os.close(reading)
    command = [sys.executable, "-m", "dltriage", "explain", "-"]
    done = subprocess.run(command, input=b"KeyError: 1", stdout=writing, stderr=subprocess.PIPE)
    os.close(writing)
    assert (done.returncode, done.stderr) == (0, b"")
