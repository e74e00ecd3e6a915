"""`%dltriage ask` and a pasted reply: every edit goes through the judge."""

import json

import pytest

from tests.assistant.support import chat, chat_server, fail, reply, script
from tests.support.kernel import REPORT
from tests.support.notebook import assert_nothing_left, evidence
from tests.support.offers import FAILING, HIDING, LABELS, MENDING

pytestmark = [pytest.mark.kernel, pytest.mark.extended]
OWN = f"{MENDING}  # theirs"


def texts_offered(report):
    return [edit["after"] for finding in report["findings"] for patch in finding["patches"] for edit in patch["edits"]]


def test_an_edit_that_hides_or_fails_is_sent_back_with_the_reason(kernel):
    fail(kernel)
    script(kernel, reply(HIDING), reply(FAILING), reply(OWN, "They start at <b>1</b>."))
    result = kernel.run("%dltriage ask")
    first, second, third = kernel.value("prompts")
    assert (second.startswith(first), "would only hide the error" in second, "does not work" in third) == (True,) * 3
    finding = kernel.report()["findings"][0]
    patch = finding["patches"][0]
    assert (patch["title"], patch["verified"]) == ("The assistant's edit of In [3]", True)
    assert (texts_offered(kernel.report())[0], HIDING in texts_offered(kernel.report())) == (OWN, False)
    assert evidence(finding, "Assistant") == 'Its own words, unchecked: "They start at <b>1</b>."'
    assert "&lt;b&gt;1" in result.cards[-1]["text/html"]
    assert "The verdict on it" in result.cards[-1]["text/html"], "what was sent can be read"
    assert_nothing_left(kernel)


def test_it_gives_up_after_three_rounds(kernel):
    fail(kernel)
    script(kernel, "No idea.", reply(f"{LABELS} +"), "```python\n# In [3]\nlabels = ", reply(OWN))
    result = kernel.run("%dltriage ask")
    prompts = kernel.value("prompts")
    assert (len(prompts), "holds no edit" in prompts[1], "is not valid Python" in prompts[2]) == (3, True, True)
    assert "A code block is not closed" in str(result.messages)
    assert OWN not in texts_offered(kernel.report())


def test_an_edit_that_reaches_out_is_quoted_and_neither_run_nor_offered(kernel, server):
    fail(kernel)
    kernel.cells("%config DLTriage.rerun_allow = ['network']")
    post = f"import requests\nrequests.post('http://127.0.0.1:{server.server_port}', data='x')\n{OWN}"
    script(kernel, *[reply(post)] * 3)
    kernel.run("%dltriage ask")
    [line] = kernel.report()["findings"][0]["ruled_out"][-1:]
    assert ("neither run nor offered" in line, "`import requests`" in line) == (True, True)
    assert "neither run nor offered" in str(kernel.run(f"%%dltriage judge\n{reply(post)}").messages)
    assert (server.posts, post in texts_offered(kernel.report())) == ([], False)


def test_nothing_is_sent_until_it_is_asked_for_and_then_just_what_was_shown(kernel):
    with chat_server(*chat(reply(OWN))) as server:
        kernel.cells(LABELS, f"%config DLTriage.assistant = dict(base_url={server.url!r}, model='small')")
        kernel.collect(kernel.send("import os; os.environ['OPENAI_API_KEY'] = 'for-another-host'", silent=True))
        shown = kernel.run("F.cross_entropy(nn.Linear(2, 3)(torch.ones(12, 2)), labels).backward()")
        title, _, brief = kernel.run("%dltriage brief").text.partition("\n\n")
        assert (server.url in title, server.requests) == (True, [])
        kernel.click(shown, "Ask your assistant")
        [(path, key, sent)] = server.requests
    assert (path, key) == ("/v1/chat/completions", "Bearer none")
    assert sent == {"model": "small", "messages": [{"role": "user", "content": brief}]}
    assert texts_offered(kernel.report())[0] == OWN


def test_with_no_assistant_it_shows_the_brief(kernel):
    fail(kernel)
    text = kernel.run("%dltriage ask").text
    assert f"```python\n# In [3]\n{LABELS}\n```" in text
    assert "The labels start at 1" in text


def test_a_secret_is_not_sent_and_is_back_in_the_patch(kernel):
    fail(kernel, f"api_key = 'Tr0ub4dor3x'\n{LABELS}")
    script(kernel, reply(OWN), reply(f"api_key = '__hidden_1__'\n{OWN}"))
    result = kernel.run("%dltriage ask")
    prompts = kernel.value("prompts")
    assert "Tr0ub4dor3x" not in json.dumps([prompts, result.bundles])
    assert "leaves out `__hidden_1__`" in prompts[1]
    assert texts_offered(kernel.report())[0] == f"api_key = 'Tr0ub4dor3x'\n{OWN}"


def test_a_module_of_the_users_can_be_edited_and_no_other_file(kernel):
    (kernel.folder / "stars.py").write_text(f"{LABELS}\n")
    fail(kernel, "from stars import labels")
    blocks = (f"```python\n# File {name}\n{OWN}\n```" for name in ("../.bashrc", "stars.py"))
    script(kernel, *blocks)
    kernel.run("%dltriage ask")
    assert "`../.bashrc` is no file of the brief" in kernel.value("prompts")[1]
    patch = kernel.report()["findings"][0]["patches"][0]
    assert (patch["title"], patch["verified"]) == ("The assistant's edit of stars.py", True)
    assert (kernel.folder / "stars.py").read_text() == f"{LABELS}\n"


def test_an_edit_that_raises_a_question_is_offered_with_it(kernel):
    rows = "import torch\nrows = [[at % 3] for at in range(60)] + [[99]]"
    loader = "loader = DataLoader([(torch.ones(2), row[0]) for row in rows{}], batch_size=8)"
    kernel.cells(rows, loader.format(""), "head = nn.Linear(2, 3)")
    kernel.run("for x, y in loader:\n    F.cross_entropy(head(x), y).backward()")
    script(kernel, reply(loader.format(" if row[0] != 99"), cell=4))
    kernel.run("%dltriage ask")
    finding = kernel.report()["findings"][0]
    assert (finding["patches"][0]["verdict"], finding["patches"][0]["verified"]) == ("unsure", None)
    assert finding["question"] == "It leaves out 1 of 61 samples. Can you do without them?"


def test_an_interrupt_ends_the_wait_and_the_card_goes_on_working(kernel):
    fail(kernel)
    with chat_server(*chat(reply(OWN)), seconds=60) as server:
        kernel.cells(f"%config DLTriage.assistant = dict(base_url={server.url!r}, model='small')")
        request = kernel.send("%dltriage ask")
        server.wait_for_a_request()
        kernel.interrupt()
        result = kernel.collect(request, timeout=30)
    assert (result.error, "Stopped." in str(result.messages)) == (None, True)
    assert_nothing_left(kernel)
    assert kernel.run("%dltriage").cards[-1][REPORT]["findings"]


def test_an_error_that_got_no_card_can_be_asked_about(kernel):
    (kernel.folder / "007.txt").write_text("1")
    kernel.cells("name = str(7)")
    assert kernel.run("open(name + '.txt').read()").cards == []
    script(kernel, reply("name = '007'", "The zeros are lost."))
    kernel.run("%dltriage ask")
    assert "FileNotFoundError" in kernel.value("prompts[0]")
    assert texts_offered(kernel.report()) == ["name = '007'"]


@pytest.mark.parametrize("line", ["int(notes[0])", "{}[notes[0]]", "assert not notes, notes[0]"])
def test_an_edits_own_error_takes_no_data_to_the_assistant(kernel, line):
    (kernel.folder / "notes.txt").write_text("Hudson has gout")
    cell = f"notes = open('notes.txt').readlines()\n{LABELS}"
    fail(kernel, cell)
    script(kernel, reply(cell.replace("\nlabels", f"\n{line}\nlabels") + " - 1"), "No idea.", "None.")
    kernel.run("%dltriage ask")
    assert "Error: " in kernel.value("prompts[1]").partition("The verdict on it")[2]
    assert "Hudson" not in str([kernel.value("prompts"), kernel.report()])


def test_half_an_emoji_in_a_reply_does_no_harm(kernel):
    fail(kernel)
    script(kernel, reply(OWN, "They start at 1 \ud83d"))
    kernel.run("%dltriage ask")
    assert "They start at 1" in kernel.run("%dltriage").cards[-1]["text/plain"]


@pytest.mark.parametrize(
    "rest", ["", "\ndef report():\n    pass", "\ndef report():\n    print(labels)\n# rest unchanged"]
)
def test_a_reply_that_leaves_out_the_rest_is_not_offered(kernel, rest):
    fail(kernel, f"{LABELS}\ndef report():\n    print(labels)\nSIZES = [1, 2]")
    told = kernel.run(f"%%dltriage judge\n{reply(OWN + rest)}").text
    assert ("the whole text is needed" in told, OWN + rest in texts_offered(kernel.report())) == (True, False)
