"""The rerun names the file, line or row that is unlike the others."""

import pytest

from tests.support.notebook import IMPORTS, evidence

pytestmark = pytest.mark.kernel


def finding_after(kernel, *cells):
    kernel.cells(IMPORTS, *cells[:-1])
    assert kernel.run(cells[-1]).error
    return kernel.rerun()["findings"][0]


def save_arrays(folder, shapes):
    numpy = pytest.importorskip("numpy")
    for at, shape in enumerate(shapes):
        numpy.save(folder / f"take{at}.npy", numpy.random.default_rng(at).random(shape, "float32"))


READ = "def read(at):\n    take = np.load(f'take{at}.npy')\n    return torch.from_numpy(take)"
STACK = "batch = torch.stack([read(at) for at in range(6)])"


def test_the_file_with_two_channels_is_named_and_mixed_down(kernel):
    save_arrays(kernel.folder, [(9,), (9,), (9,), (9, 2), (9,), (9,)])
    finding = finding_after(kernel, READ, STACK)
    assert finding["headline"] == "`take3.npy` gives (9, 2), where 5 other files give (9,)"
    assert "if take.ndim == 2:\n        take = take.mean(1)" in finding["patches"][0]["edits"][0]["after"]


def test_a_file_of_another_size_is_named_and_nothing_is_cut_to_fit(kernel):
    save_arrays(kernel.folder, [(9, 3), (9, 3), (9, 3), (9, 3), (14, 3), (9, 3)])
    finding = finding_after(kernel, READ, STACK)
    assert (finding["headline"], finding["patches"]) == (
        "`take4.npy` gives (14, 3), where 5 other files give (9, 3)",
        [],
    )


def test_files_of_many_lengths_have_no_odd_one(kernel):
    save_arrays(kernel.folder, [(4, 3), (9, 3), (5, 3), (7, 3), (14, 3), (9, 3)])
    assert "other files" not in str(finding_after(kernel, READ, STACK))


def test_a_line_that_cannot_be_parsed_is_named_with_its_file(kernel):
    (kernel.folder / "first.txt").write_text("1\n2\n3\n")
    (kernel.folder / "second.txt").write_text("4\nfive\n6\n")
    reading = "def numbers():\n    for name in ('first.txt', 'second.txt'):\n        for line in open(name):\n"
    finding = finding_after(kernel, f"{reading}            yield int(line)", "ids = torch.tensor(list(numbers()))")
    assert "fails on item 2 of `second.txt`, counted from 1. `line` is then `'five\\n'`" in evidence(
        finding, "Went wrong"
    )


def test_a_loop_that_fails_far_from_any_model_gets_no_card(kernel):
    kernel.cells(IMPORTS)
    assert kernel.run("ages = [int(age) for age in ('3', '4', 'five')]").cards == []


def test_an_answer_that_pandas_takes_for_a_gap_is_read_as_it_was_written(kernel):
    (kernel.folder / "answers.csv").write_text("answer,stars\nslow,1\nNone,5\nlate,2\n")
    cells = ["import pandas as pd\ntable = pd.read_csv('answers.csv')", "torch.tensor(table['answer'].map(len))"]
    finding = finding_after(kernel, *cells)
    assert finding["headline"] == "The text `None` in `answer` (rows 1) is read as a missing value"
    assert 'keep_default_na=False, na_values=[""]' in finding["patches"][0]["edits"][0]["after"]
