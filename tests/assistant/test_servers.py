"""Each failure of a server, and each unusable setting, gets one clear line."""

import socket

import pytest

from dltriage.assistant.asking import assistant_from
from dltriage.messages import UserError
from tests.assistant.support import chat, chat_server

KEY = "Zq81-not-a-real-key"


def line_for(setting):
    with pytest.raises(UserError) as raised:
        assistant_from(setting).ask("Why?")
    assert ("\n" in str(raised.value), KEY in str(raised.value)) == (False, False)
    return str(raised.value)


@pytest.mark.parametrize(
    ("answer", "told"),
    [
        ((401, f'{{"error": {{"message": "Wrong key: {KEY}"}}}}'), "refused the request (401)"),
        ((429, "{}"), "a rate limit or a quota"),
        ((404, '{"error": {"message": "no model\\nsmall"}}'), "status 404: no model small"),
        ((500, f"It broke on {KEY}"), "status 500: It broke on …"),
        ((200, "<html>Welcome</html>"), "is not a chat reply"),
        ((200, '{"choices": []}'), "is not a chat reply"),
        ((200, '{"choices": [{"message": {"refusal": "I cannot."}}]}'), "small declined: I cannot."),
        (chat(""), "small gave an empty reply"),
        (chat(None), "small gave an empty reply"),
        (chat(["a"]), "gave a `list`, and no text"),
    ],
)
def test_an_answer_that_is_no_reply(answer, told, monkeypatch):
    monkeypatch.setenv("MY_KEY", KEY)
    with chat_server(*answer) as server:
        assert told in line_for({"base_url": server.url, "model": "small", "key_variable": "MY_KEY"})
    assert [key for _, key, _ in server.requests] == [f"Bearer {KEY}"]


def test_a_slow_server():
    with chat_server(*chat("Late."), seconds=5) as server:
        assert "no answer within 0.2 s" in line_for({"base_url": server.url, "model": "small", "timeout": 0.2})


def test_an_absent_server():
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{closed.getsockname()[1]}/v1"
        assert line_for({"base_url": url, "model": "small"}) == f"{url} could not be reached. Is the server running?"


def test_the_brief_is_not_sent_on_to_another_address():
    with chat_server(*chat("Hello.")) as other, chat_server(307, "{}", headers=[("Location", other.url)]) as server:
        assert "status 307" in line_for({"base_url": server.url, "model": "small"})
    assert other.requests == []


def test_an_address_as_people_paste_it():
    with chat_server(*chat("Hello.")) as server:
        assert assistant_from({"base_url": f" {server.url}/chat/completions/", "model": "m"}).ask("Why?") == "Hello."


@pytest.mark.parametrize(
    ("setting", "told"),
    [
        ("gpt", "is a function from a prompt to a reply"),
        ({"base_url": "http://127.0.0.1/v1"}, "is a function from a prompt to a reply"),
        ({"model": "m", "api_key": KEY}, "Keep a key in the environment"),
        ({"model": "m", "key_variable": KEY}, "and not the key itself"),
        ({"model": "m", "base_url": "localhost:11434"}, "has to look like"),
        ({"model": "m", "base_url": f"http://me:{KEY}@127.0.0.1/v1"}, "with no password or key"),
        ({"model": "m", "timeout": "9"}, "a number of seconds"),
        ({"model": "m"}, "Nothing was sent: the environment has no key in `OPENAI_API_KEY`"),
        (lambda prompt: 1 / 0, "Your assistant raised ZeroDivisionError"),
    ],
)
def test_a_setting_that_cannot_be_used(setting, told, monkeypatch):
    monkeypatch.delenv("OPENAI_API_KEY", raising=False)
    assert told in line_for(setting)
