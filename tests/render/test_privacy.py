import ast
import re
import subprocess
import sys
from argparse import Namespace

import pytest

from dltriage.messages import shorten
from dltriage.render.privacy import scrubbed
from dltriage.report import Edit, Error, Evidence, Finding, Origin, Patch, Report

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
        f'url = "postgresql://me:a/{RANDOM}@db/x"',
        f'pymysql.connect("db", "root", "{RANDOM}")',
        f"x = 1  # my password is {RANDOM}",
        f"x = 1  # old password {RANDOM}",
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


@pytest.mark.parametrize(
    "line",
    [
        'read("postgresql://me:" + quote_plus("tangerine") + "@db/x")',
        """read(f"postgresql://me:{quote_plus('tangerine')}@db/x")""",
        'read(token=os.environ.get("LS") or "tangerine")',
        'read(headers={"X-Auth": "tangerine"})',
        'read("machine db login me password tangerine")',
        'read("Server=db;Password=my old tangerine;Database=x")',
    ],
)
def test_a_plain_word_where_a_password_stands(line):
    origin = Origin(1, None, None, 1, line)
    report = Report(Error("ValueError", "no"), findings=[Finding("rule", "likely", "A cause", origins=[origin])])
    assert ("tangerine" in report.to_markdown(), "read(" in report.to_markdown()) == (False, True)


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
        'label_key = "sentiment_label_5class"',
        'password_file, secret_name = "keys/db.txt", "prod/db"',
        'api_key = userdata.get("OPENAI_API_KEY") or getpass("Your key: ")',
        'connect(user=user, password=password, url=f"postgresql://{user}:{password}@db/x")',
        'load_dataset("wikitext", "wikitext-2-raw-v1"), Reviews("data", "validation")',
        'draw("loss", "accuracy"), history["accuracy"]',
        "DataLoader(rows, 1234, pin_memory=True)",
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


# A word with no form of its own, so that only its place gives it away.
WORD = "swordfish"
PLACES = [
    'api_key     = "W"',
    'api_key: Optional[str] = "W"',
    'api_key = ("W")',
    'api_key = (\n    "W"\n)',
    'api_keys = ["W"]',
    'api_key = """W"""',
    'api_key = """\nW\n""".strip()',
    'api_key = os.getenv("K") or "W"',
    'key = os.getenv("API_KEY", "W")',
    'api_key = os.environ.get("K", "W")',
    'password = "a" if local else "W"',
    'connect("host=db user=me password=W dbname=x")',
    """connect("host=db password='W' dbname=x")""",
    'connect("DRIVER={ODBC};UID=me;PWD=W;")',
    'connect("DRIVER={ODBC};UID=me;PWD={W};")',
    'url = f"https://{host}/a?user=me&password=W&b=1"',
    'url = f"mysql://{user}:W@{host}/x"',
    'p = "W"\nurl = f"mysql://me:{p}@db/x"',
    'p = "W"\nurl = "mysql://me:" + p + "@db/x"',
    'url = "mysql://%s:%s@db/x" % ("me", "W")',
    'get(url, headers={"Authorization": "Token W"})',
    't = "W"\nheaders["Authorization"] = f"Token {t}"',
    'get(url, headers={"X-Api-Key": "W"})',
    'request.add_header("Authorization", "W")',
    'get(url, auth=("me", "W"))',
    'u, p = "me", "W"\nget(url, auth=(u, p))',
    'HTTPBasicAuth("me", "W")',
    'ftp.login("me", "W")',
    'ftp.login(user="me", passwd="W")',
    'user, password = "me", "W"',
    "%set_env DB_PASSWORD W",
    "%set_env DB_PASSWORD=W",
    "!export DB_PASSWORD='W' && run",
    "!curl -u me:W https://example.com",
    "x = 1  # password: W",
    "%%writefile a.yaml\ndb:\n  password: W",
    'class Settings:\n    clientSecret: str = Field(default="W")',
    'self.db_pass = b"W"',
    'def connect(host, password="W"): ...',
    'def connect(host, password): ...\nconnect("db", "W")',
    'def get_password():\n    return "W"',
    'password = "swor" "dfish"',
    'password = "swor" + "dfish"',
    'parser.add_argument("--password", default="W")',
    'run(["tool", "--password", "W"])',
    'url = "postgresql://me:W@db/x?dir=a/b"',
    'headers = [("x-api-key", "W")]',
    'setattr(settings, "password", "W")',
    'for user, password in [("me", "W")]: ...',
    'connect("scott/W@dbhost:1521/orcl")',
    'get(url, cookies={"sessionid": "W"})',
    'connect("host", "me", "W")',
    'login("me", "W")',
    'login("host", "me", "W")',
    'Warehouse("host", "me", "W")',
    'word = "W"\nopen_share(settings.user, word)',
    'class Store:\n    def __init__(self, password): ...\nStore("W")',
    'archive.setpassword(b"W")',
    # One line of a longer statement.
    '    "password": "W",',
    '    user="me", password="W") as link:',
    'with connect(password="W", options={"a": [1,',
    'elif password == "W":',
]


def test_a_secret_that_code_gives_away_goes_from_the_whole_report():
    def copied(code):
        patch = Patch("Title", [Edit(1, None, None, code, "pass")])
        finding = Finding("r", "likely", "h", evidence=[Evidence("Found", f"It holds {WORD}.")], patches=[patch])
        return Report(Error("KeyError", f"'{WORD}'"), findings=[finding]).to_markdown()

    assert WORD in copied(f'fish = "{WORD}"')
    texts = {code: copied(re.sub(r"\bW\b", WORD, code)) for code in PLACES}
    assert [code for code, text in texts.items() if "swor" in text.replace("passwor", "") or "dfish" in text] == []


def test_the_scanner_knows_more_forms_and_is_loaded_late():
    keys = [
        "SG." + "a1" * 11 + "." + "b" * 43,
        "glpat-" + "ab1" * 7,
        "AKIA" + "QWERTYUIOPASDFGH",
        "1" * 9 + ":" + "a" * 35,
    ]
    assert [scrubbed(f"It was refused: {key}.") for key in keys] == ["It was refused: <removed>."] * 4
    loading = "import sys, dltriage.shell.magic, dltriage.render.markdown; sys.exit('detect_secrets' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", loading]).returncode == 0


@pytest.mark.parametrize("is_quoted_whole", [True, False])
@pytest.mark.parametrize("shown", [5, 12, 39])
def test_nothing_stays_of_a_key_that_was_cut(shown, is_quoted_whole):
    key = RANDOM + RANDOM[::-1]
    line = f'fit({"x" * (104 - shown)}, api_key="{key}", epochs=3)'
    finding = Finding("r", "likely", "h", origins=[Origin(1, None, None, 1, line)] * is_quoted_whole)
    report = Report(Error("E", ""), findings=[finding], traceback=[f"In [1]:1 in <module>: {shorten(line, 120)}"])
    assert report.traceback[0].endswith(f'"{key[:shown]}…')
    assert key[:4] not in report.to_markdown()


def test_a_secret_that_stands_in_no_code_goes_too(monkeypatch):
    report = Report(Error("ValueError", "refused: typedatprompt, readfromfile, set-by-the-shell"))
    assert "typedatprompt, readfromfile, set-by-the-shell" in report.to_markdown()
    monkeypatch.setenv("SERVICE_TOKEN", "set-by-the-shell")
    monkeypatch.setattr(sys.modules["__main__"], "password", "typedatprompt", raising=False)
    monkeypatch.setattr(sys.modules["__main__"], "cfg", Namespace(db={"secret": "readfromfile"}), raising=False)
    assert "refused: <removed>, <removed>, <removed>" in report.to_markdown()


def test_a_quoted_line_keeps_no_comment_and_no_end_of_a_password():
    line = r"""f("a://bob:p@ss/wo#end1@db/x", "/mnt/c/Users/end2", "mysql -pend3", """
    line += r"""password='a\\b\'end4"9')  # bob / end5"""
    finding = Finding("r", "likely", "h", origins=[Origin(1, None, None, 1, line)])
    copied = Report(Error("E", ""), findings=[finding], traceback=[f"In [1]:1 in f: {line}"]).to_markdown()
    assert (re.findall(r"end\d", copied), copied.count("@db/x")) == ([], 2)


def test_a_name_goes_whole_and_from_every_path():
    log = r"C:\Users\Alice Marlowe\proj and /home/aquillson/net.py read /gpfs/users/aquillson/rows.csv"
    assert scrubbed(log) == r"C:\Users\user\proj and /home/user/net.py read /gpfs/users/user/rows.csv"


def test_a_short_number_is_a_secret_by_its_name():
    assert scrubbed("pay(card_pin=4829, amount=1234)") == "pay(card_pin=<removed>, amount=1234)"


@pytest.mark.parametrize(
    ("text", "copied"),
    [
        ("ask anna.kowal@corp.com.", "ask user@example.com."),
        ("read('ratings/anna.kowal@corp.com.csv')", "read('ratings/user@example.com.csv')"),
        ('read("anna@corp.org.json")', 'read("user@example.com.json")'),
        ("y = x@self.net.weight", "y = x@self.net.weight"),
        ("y = x@self.net", "y = x@self.net"),
        ("# by ivan@mail.ru", "# by user@example.com"),
        ("KeyError: li@inf.ethz.ch", "KeyError: user@example.com"),
        ("li@189.cn, jo@lab2.de", "user@example.com, user@example.com"),
        ("contact = anna@uni.ca", "contact = user@example.com"),
        ("mail = 1\nread('in/ivan@mail.ru.csv')", "mail = 1\nread('in/user@example.com.csv')"),
        ("corp = 1  # anna@corp.com", "corp = 1  # user@example.com"),
        ("def f(x, head):\n    return x@head.wq", "def f(x, head):\n    return x@head.wq"),
        ("y = x@w.to(device)", "y = x@w.to(device)"),
        ("load('step@10.pt'), open('icon@2x.png')", "load('step@10.pt'), open('icon@2x.png')"),
    ],
)
def test_an_address_goes_from_the_name_of_a_file_too_and_a_product_of_matrices_stays(text, copied):
    assert scrubbed(text) == copied


def test_a_product_with_a_variable_of_another_cell_stays(monkeypatch):
    monkeypatch.setattr("__main__.head", object(), raising=False)
    assert scrubbed("y = x@head.wq") == "y = x@head.wq"
