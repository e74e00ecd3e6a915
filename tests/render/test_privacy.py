import ast

import pytest

from dltriage.render.privacy import scrubbed

RANDOM = "9fK2xQ7mB4vL8sD1zR6t"


@pytest.mark.parametrize(
    "line",
    [
        f'login("{RANDOM}")',
        f'wandb.login(key="{RANDOM}")',
        f'os.environ["WANDB_API_KEY"] = "{RANDOM}"',
        f'os.environ.setdefault("HF_TOKEN", "{RANDOM}")',
        f"PASSWORD: str = '{RANDOM}'",
        f'settings = {{"client_secret": "{RANDOM}"}}',
        f'from_pretrained(name, token="{RANDOM}")',
        f'headers = {{"Authorization": "Bearer {RANDOM}"}}',
        f'url = "postgresql://me:{RANDOM}@db/x"',
        f'url = "https://example.com/a?b=1&X-Amz-Signature={RANDOM}"',
        f'x = "sk-proj-{RANDOM}"',
        f'x = """-----BEGIN RSA PRIVATE KEY-----\n{RANDOM}\n-----END RSA PRIVATE KEY-----"""',
        f"x = 1\n# password: {RANDOM}",
        f'run("tool --api-key {RANDOM}")',
        f'x = r"C:\\Users\\{RANDOM}\\data"',
        f'x = "/Users/{RANDOM}/data"',
    ],
)
def test_a_secret_goes_and_the_code_stays_valid(line):
    assert RANDOM not in scrubbed(line)
    assert ast.parse(scrubbed(line)).body


@pytest.mark.parametrize("line", [f"%env HF_TOKEN={RANDOM}", f"API_KEY={RANDOM}", f"  password: {RANDOM}"])
def test_outside_python(line):
    assert RANDOM not in scrubbed(line)


@pytest.mark.parametrize(
    "line",
    [
        'tokenizer.add_special_tokens({"pad_token": "[PAD]"})',
        'token, key = "hello", "label"',
        'sorted(rows, key="length")',
        "scores = query@key.in_features",
        'columns = ["password", "label"]',
        'password = os.environ["PASSWORD"]',
        "class Settings:\n    api_key: None",
        'hf_tokenizer = "bert-base-uncased"',
        'task = "risk-assessment-of-many-words"',
    ],
)
def test_ordinary_code_is_untouched(line):
    assert scrubbed(line) == line


def test_the_users_own_name_and_home(monkeypatch):
    monkeypatch.setenv("HOME", "/scratch/people/zhangsan")
    monkeypatch.setenv("LOGNAME", "zhangsan")
    assert scrubbed("/scratch/people/zhangsan/a.csv by ZhangSan") == "/home/user/a.csv by user"


def test_long_repetitive_text_is_untouched():
    for text in ("a" * 10**5, "a-" * 10**5, "://" * 10**5, '"a":' * 10**5):
        assert scrubbed(text) == text
