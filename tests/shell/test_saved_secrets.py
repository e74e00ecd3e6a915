"""A card is saved with the notebook, and carries no secret into it."""

import json

import pytest

from dltriage import Report
from dltriage.edits.files import write_edits
from tests.support.kernel import REPORT

pytestmark = pytest.mark.kernel
SECRET = "Tr0ub4dor3x"
LOSS = "F.cross_entropy(torch.ones(12, 3), labels)"
FETCH = "def fetch(*args, **kwargs): return [1, 2, 3] * 4"


def saved_card(kernel, *cells):
    kernel.cells(*cells)
    [card] = kernel.run(LOSS).cards
    assert SECRET not in json.dumps(card)
    return card[REPORT]


def test_the_value_of_a_text_is_not_quoted(kernel):
    (kernel.folder / "login").write_text(SECRET)
    query = "from unittest.mock import Mock\nquery = Mock(return_value=[1, 2, 3] * 4)"
    card = saved_card(kernel, query, "word = open('login').read()", "labels = torch.tensor(query('x=' + word))")
    assert "a text of 11 characters" in json.dumps(card)


def test_a_modules_secret_is_left_out_and_its_line_can_still_be_patched(kernel):
    module = kernel.folder / "store.py"
    module.write_text(f"import torch\n{FETCH}\nlabels = torch.tensor(fetch(password='{SECRET}'))\n")
    patch = Report.from_dict(saved_card(kernel, "from store import labels")).findings[0].patches[0]
    write_edits(patch.edits, str(kernel.folder))
    assert module.read_text().endswith(f"fetch(password='{SECRET}')) - 1\n")
    write_edits(patch.edits, str(kernel.folder), back=True)
    assert module.read_text().endswith(f"fetch(password='{SECRET}'))\n")


def test_a_patched_cells_secret_is_not_stored_under_another_cell(kernel):
    card = saved_card(kernel, f"api_key = '{SECRET}'\nlabels = torch.tensor([1, 2, 3] * 4)")
    assert card["findings"][0]["patches"][0]["edits"][0]["before"].startswith("api_key = '<removed>'")
    assert SECRET in kernel.report()["findings"][0]["patches"][0]["edits"][0]["after"]


@pytest.mark.parametrize(
    "line",
    [
        f"connect = lambda: ftplib.FTP('host', 'ann', '{SECRET}')",
        f"query = \"CREATE SECRET (TYPE http, BEARER_TOKEN '{SECRET}')\"",
        f"hook = 'https://chat.example.org/api/webhooks/1122334455/Qw3rTy9UiOp1{SECRET}AsDf5GhJk7'",
        f"# login(token='{SECRET}')",
        f"PWD_DB = '{SECRET}'",
        f"!true mysql -uroot -p{SECRET} labels",
        f"track = lambda: Experiment('Vb7Nq2Lx9Kp4{SECRET}')",
        f"!true unzip -P {SECRET} data.zip",
        f"def notify():\n    import yagmail\n    yagmail.SMTP('al@example.org', 'abcd {SECRET}')",
        f"word = '{SECRET}'\ndef store():\n    from minio import Minio\n    return Minio(host, name, word)",
        f"def tell(word):\n    import pager\n    pager.send(word)\nlater = lambda: tell('{SECRET}')",
        f"!true tunnel {SECRET}",
        f"!true fetch \\\n  -p {SECRET}",
        f"import os\nos.system('true -u me:{SECRET}')",
        f"load = lambda: from_pretrained('base', token='Log-1{SECRET}')",
        f'def read():\n    """Sign in as ann, with {SECRET}77."""',
        f"# login alice / {SECRET}",
        f"ftp_login = ['ann', '{SECRET}']",
        f"pull = lambda: fetch('sftp://host/data', 'ann', 'my old {SECRET}')",
        f"NEPTUNE = 'eyJhcGlfYWRkcmVzcyI6{SECRET}In0='",
        f"settings = 'user: ann\\npass: {SECRET}'",
    ],
)
def test_a_password_without_a_telling_variable_is_left_out(kernel, line):
    saved_card(kernel, f"{line}\nlabels = torch.tensor([1, 2, 3] * 4)")


@pytest.mark.parametrize(
    ("settings", "use"),
    [
        ("class CFG: tracker = '{}'", "fetch(api_token=CFG.tracker)"),
        ("cfg = dict(tracker='{}')", "fetch(api_token=cfg['tracker'])"),
        ("cfg = dict(tracker='{}')", "fetch(api_token=cfg.get('tracker'))"),
        ("DB = ('host', 'ann', '{}')", "connect = fetch\nconnect(*DB)"),
    ],
)
def test_a_secret_is_followed_through_a_settings_object(kernel, settings, use):
    cell = f"{settings.format(SECRET)}\nlabels = torch.tensor([1, 2, 3] * 4)"
    saved_card(kernel, FETCH, cell.replace("\nlabels", "; labels") if "class" not in cell else cell, use)


def test_an_ordinary_cell_is_stored_as_it_is(kernel):
    cell = (
        "# The stars of each user\nnames = np.array(['one star', 'five stars'])\nlabels = torch.tensor([1, 2, 3] * 4)"
    )
    assert saved_card(kernel, cell)["findings"][0]["patches"][0]["edits"][0]["before"] == cell


def test_apply_shows_only_the_changed_lines_of_a_cell_with_a_secret(kernel):
    saved_card(kernel, f"api_key = '{SECRET}'\nlabels = torch.tensor([1, 2, 3] * 4)")
    shown = str([message["content"] for message in kernel.run("%dltriage apply").messages])
    assert "+labels = torch.tensor([1, 2, 3] * 4) - 1" in shown
    assert SECRET not in shown


def test_the_users_warnings_are_still_shown_after_a_scan(kernel):
    saved_card(kernel, f"api_key = '{SECRET}'\nlabels = torch.tensor([1, 2, 3] * 4)")
    kernel.run("%dltriage markdown")
    assert "mind the gap" in kernel.run("import warnings\nwarnings.warn('mind ' + 'the gap')").text
