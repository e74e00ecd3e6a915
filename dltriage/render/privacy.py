"""Take secrets and personal names out of text that is about to be shared. Code stays valid code."""

from __future__ import annotations

import contextlib
import getpass
import os
import re

MARK = "<removed>"
_KEYS = re.compile(
    r"(?<![A-Za-z0-9])(?:hf_[A-Za-z0-9]{16,}|sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|github_pat_\w{20,}|"
    r"glpat-[\w-]{16,}|(?:AKIA|ASIA)[A-Z0-9]{16}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|xox[a-z]-[\w-]{10,}|wandb_v1_\w{20,}|"
    r"pypi-[\w-]{30,}|gsk_\w{20,}|eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)|"
    r"-----BEGIN [A-Z ]*PRIVATE KEY-----[\s\S]{0,10000}?-----END [A-Z ]*PRIVATE KEY-----|"
    r"(?<=Bearer )[\w.~+/=-]{8,}|(?<=Basic )[A-Za-z0-9+/]{14,}=*|(?<=hooks\.slack\.com/services/)[\w/]+"
)
_IN_URL = re.compile(r"(?<=://)[^\s/\"'{}]{1,300}@(?=[\w\[])")
_IN_QUERY = re.compile(r"(?i)([?&][\w-]{0,30}(?:token|key|sig|signature|secret|password|credential|auth)=)[^\s&\"'{}]+")
_SECRET_NAME = re.compile(
    r"(?i)secret|passw(?:or)?d|passphrase|pwd|credential|(?:api|access|private|license)[_-]?key|"
    r"(?:access|api|auth|bot|hf|hub|refresh|session|github|gh)[_-]?token(?!i|s)"
)
_MAYBE_NAME = re.compile(r"(?i)(?:token|key|auth)$")
# A name, then what gives it a value in Python, JSON, YAML, a shell or a flag.
_GIVEN = re.compile(
    r"""(?<![\w-])(?P<name>[\w-]{1,60})(?P<link>["']?\]?(?:: ?str)?[ ]{0,3}[:=,][ ]{0,3}[rb]?)"""
    r"""(?P<quote>["'])(?P<value>[^"'\n{}]{1,500})(?=(?P=quote))"""
)
_BARE = re.compile(
    r"(?m)(?P<start>^ *(?:#|%env|!|export|set) *(?:export )?|^ *(?=[\w-]{1,60}: )|^(?=[A-Z_]{1,60}=\S)|--)"
    r"""(?P<name>[\w-]{1,60})(?P<link> ?[=:] ?| )(?P<value>[^\s"'(){}\[\]$]{4,500})(?=\s|$|["'])"""
)
_LOGIN = re.compile(r"""((?:login|set_token|authenticate)\((?:\w+=)?["'])[^"'\n]+""")
_EMAIL = re.compile(
    r"(?<![\w.+-])[\w.+-]{1,64}@(?:[\w-]{1,60}\.){1,4}(?:com|org|net|edu|gov|io|ai|cn|de|uk|fr|jp|in|co)\b(?![.(]\w)"
)
_HOME = re.compile(r"(?<![\w.])(/home/|/Users/|[A-Za-z]:(?:\\{1,2}|/)Users(?:\\{1,2}|/))[^\s/\\\"'`]+")
# Accounts that name nobody, and are often ordinary words in code.
_COMMON_USERS = frozenset("admin app colab data dev jovyan model root runner test train ubuntu user".split())


def scrubbed(text: str) -> str:
    for name, value in os.environ.items():
        is_secret = _SECRET_NAME.search(name) or _MAYBE_NAME.search(name)
        if is_secret and len(value) >= 8 and name not in ("PWD", "OLDPWD") and value in text:
            text = text.replace(value, MARK)
    text = _IN_QUERY.sub(rf"\1{MARK}", _IN_URL.sub("", _KEYS.sub(MARK, text)))
    text = _LOGIN.sub(rf"\1{MARK}", _BARE.sub(_hidden, _GIVEN.sub(_hidden, text)))
    return _without_names(_EMAIL.sub("user@example.com", text))


def _hidden(found: re.Match[str]) -> str:
    name, value = found["name"], found["value"]
    looks_random = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z])[\w+/=.-]{16,}", value) is not None
    is_sure = _SECRET_NAME.search(name) and ("," not in found["link"] or (name.isupper() and not value.isupper()))
    is_annotation = "quote" not in found.groupdict() and value in ("None", "bytes", "True", "False")
    if not is_annotation and (is_sure or (_MAYBE_NAME.search(name) and looks_random)):
        return found[0].removesuffix(value) + MARK
    return found[0]


def _without_names(text: str) -> str:
    home = os.path.expanduser("~").rstrip("/\\")
    for spelled in {home, home.replace("\\", "\\\\")} if len(home) > 3 else ():
        text = re.sub(rf"(?<![\w.]){re.escape(spelled)}(?![\w.-])", "/home/user", text)
    text = _HOME.sub(r"\1user", text)
    names = {os.path.basename(home)} if _HOME.match(home) else set()
    with contextlib.suppress(OSError, KeyError, ImportError):
        names.add(getpass.getuser())
    for name in names - _COMMON_USERS:
        if len(name) > 2:  # a short one, such as `max` or `lin`, may be code: it goes only from paths
            around = r"(?<![^\W_]){}(?![^\W_])" if len(name) > 4 else r"(?<=[/\\]){}(?![^\W_])"
            text = re.sub(around.format(re.escape(name)), "user", text, flags=re.IGNORECASE)
    return text
