"""Secrets in plain text: by the form of a key, or by the name that stands before it."""

from __future__ import annotations

import functools
import logging
import re
import warnings
from collections.abc import Iterator
from typing import Any

from dltriage.probes.imports import uninterrupted

# What the scanner lacks, or knows only at one length.
_KEYS = re.compile(
    r"(?<![A-Za-z0-9])(?:hf_[A-Za-z0-9]{16,}|sk-[\w-]{16,}|[sr]k_(?:live|test)_\w{10,}|gh[pousr]_\w{20,}|"
    r"github_pat_\w{20,}|AIza[\w-]{30,}|ya29\.[\w-]{20,}|xox[a-z]-[\w-]{10,}|wandb_v1_\w{20,}|gsk_\w{20,}|"
    r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]*)",
    re.ASCII,
)
_PLACES = [
    re.compile(pattern)
    for pattern in (
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----([\s\S]{1,10000}?)(?:-----END|\Z)",
        r"\b(?:Bearer|Basic|Token) +(?![A-Za-z][a-z]*\b)([\w.~+/=-]{8,})",
        r"(?i)\bauthorization: *(?:\w+ +)?([^\s\"'`]+)",
        r"://[^\s/\"':@]{0,100}:(?!\d+/)([^\s\"']{1,300})@(?=[\w\[{])",
        r"(?i)\b(?:password|passphrase|secret|api key) (?:is|was) [\"']?(\w*[\d!@#$%^&*][^\s\"',]{1,300}|[A-Za-z]+\d)",
        r"(?i)\b(?:login|user(?:name)?)\s+\S+\s+password\s+([^\s\"'\\]{4,300})",  # a netrc file's
        r"(?i)\b(?:password|passphrase) +(?=\S*[A-Za-z])(\w*[\d!@#$%^&*][^\s\"',\\]{2,300}|[A-Za-z]{5,}\d+)",
        r"://([^\s/\"':@]{16,300})[:@](?=[^\s/]{0,300}@|(?<=@))",
        r"(?i)[?&][\w-]{0,30}(?:token|key|sig|signature|credential|auth|code)=([^\s&\"'`]+)",
        r"(?<![\w/.:@-])\w{1,30}/([^\s/@\"']{4,100})@(?://)?[\w.-]{1,100}(?::\d+[/:]|/)\w",  # Oracle's
        r"\bcurl\b.{0,300}? (?:-u|--user) *[\"']?[^\s:]{1,100}:([^\s\"']+)",
        r"\b(?:mysql\w*(?= )[^\"'\n]{0,200}? -p|(?:sshpass|login)\b.{0,200}?(?<= )-p +)[\"']?([^\s\"']+)",
        r"(?i)(?<=[;\"'])(?:password|pwd)=(?!\{)([^;\"'\n]{1,200});",  # in a connection string it may have spaces
        r"\b(?:(?:un)?zip\b.{0,200}? -P +|(?:7za?|(?:un)?rar)\b.{0,200}? -p)[\"']?([^\s\"']+)",
        r"(?i)(?:password|secret|_token|identified by) +'([^'\s]{6,300})'",  # SQL's
        r"\b(?:wandb|swanlab) login +(?:--\w+ +)*([\w-]{8,})",
    )
]
# A name and its value, as settings, connection strings, shells, flags and messages spell them.
_GIVEN = re.compile(
    r"""(?<![\w-])(?=(?:(?P<flag>--|%(?:set_)?env +|setx? +)(?P<word>[\w-]{1,60}) +(?![-=])|"""
    r"""(?P<name>[\w-]{1,60})["']?[ \t]{0,40}[:=][ \t]{0,40})"""
    r"""(?:b?(?P<quote>["'])(?P<quoted>(?:\\.|[^\\\n]){1,2000}?)(?:(?P=quote)|$)|(?<==)\{(?P<braced>[^{}\n]{1,200})\}(?=;|$)|"""
    r"""(?P<bare>[^\s"'`;,(){}\[\]]{1,2000})(?![^\s"'`;,)}\]])))""",
    re.MULTILINE,
)
_SURE_NAME = re.compile(
    r"secret|passw(?:or)?d|passphrase|passcode|credential|authorization|cookie|^session_?id$|密码|密钥|"
    r"(?:^|_)(?:pin|otp)(?:_?code)?$|"
    r"(?:api|access|account|private|license|signing|encryption|subscription|openai|wandb)_?key|"
    r"(?:access|api|auth|bearer|bot|hf|hub|refresh|session|github|gh|slack)_?token(?!i|s)|(?:^|_)(?:pwd|pw|creds)(?:_|$)|"
    r"^x_(?:\w+_)?(?:auth|key|token)$|(?:db|smtp|ftp|sql|pg|mail|admin|user|redis)_?pass$"
)
_ABOUT_A_SECRET = re.compile(
    r"_(?:col|column|dir|env|field|file|header|label|len|length|name|path|prompt|type|ur[il]|var)s?$|^(?:has|is|use|n|num)_"
)
_DOUBTFUL_NAME = re.compile(r"(?:token|key|auth|(?:^|_)(?:pass|pin|sk))\d*$")
_QUOTED = re.compile(r"""(?<=["'])[^\s"'`]{8,2000}(?=["'])""")
_CUT_WORD = re.compile(r"(?<![\w+/-])[\w+/-]{8,2000}(?=…)|(?<=…)[\w+/-]{8,2000}", re.ASCII)


def _spelled(name: str) -> str:
    return re.sub(r"(?<=[a-z])(?=[A-Z])|[^\w]+", "_", name).lower().strip("_")


def is_secret_name(name: str) -> bool:
    is_a_name = len(name) <= 60 and name.count(" ") < 2
    return is_a_name and bool(_SURE_NAME.search(name := _spelled(name))) and not _ABOUT_A_SECRET.search(name)


def may_be_secret_name(name: str) -> bool:
    """Such as `key` and `token`, which mostly mean something else in a notebook."""
    return is_secret_name(name) or bool(_DOUBTFUL_NAME.search(_spelled(name[-60:])))


def looks_random(text: str, least: int = 16) -> bool:
    """Whether it has a run of letters and digits that changes between them more often than names do."""
    runs = re.findall(rf"[A-Za-z0-9]{{{least},}}", re.sub(r"(?<=[0-9a-f]{4})-(?=[0-9a-f]{4})", "", text))
    return any(len(re.findall(r"\d+|[A-Z]?[a-z]+|[A-Z]+", run)) > max(3, min(len(run) / 3.5, 8)) for run in runs)


def is_telling_number(text: str) -> bool:
    """Long enough for a PIN, and not round, as sizes and limits mostly are."""
    return re.fullmatch(r"[0-9]{4,30}", text) is not None and len(text.rstrip("0")) > 2 and int(text) % 256 != 0


def is_secret(name: str, value: str, doubts: bool) -> bool:
    """With `doubts`, what only may be a secret counts too."""
    if is_secret_name(name):
        return any(map(str.isalnum, value)) and value.lower() not in ("none", "null", "true", "false", "str", "bytes")
    is_odd = (doubts or _spelled(name).rpartition("_")[2] in ("pass", "sk", "token")) and re.fullmatch(
        r"(?=.*[\d!@#$%^&*])(?=.*[A-Za-z])[^\s_.<\[/]{7,}", value
    ) is not None
    is_odd &= not (name == "key" and re.fullmatch(r"[a-z]+\d{1,3}", value))  # such as a layer's
    return (is_odd or looks_random(value)) and may_be_secret_name(name)


def secrets_in_text(text: str, doubts: bool) -> Iterator[str]:
    yield from known_forms(text)
    for found in _GIVEN.finditer(text):
        name, value = found["name"] or found["word"], found["quoted"] or found["braced"] or found["bare"]
        if found["bare"]:
            value = re.split(r"&(?=\w+=)", value)[0]
        is_a_reference = re.fullmatch(r"\$\w+|\$?\{.*\}|%s|[|>=]-?|Bearer|Basic|Token", value) or (
            found["bare"] and re.fullmatch(r"[A-Za-z_.]+", value) and _spelled(value).endswith(_spelled(name))
        )
        if not is_a_reference and is_secret(name, value, doubts) and not (name == "PWD" and value[:1] == "/"):
            yield value


def known_forms(text: str) -> Iterator[str]:
    yield from (key for key in _KEYS.findall(text) if not re.fullmatch(r"sk-[a-z]+(-[a-z]+)+", key))
    for place in _PLACES:
        yield from (value for value in place.findall(text) if not re.fullmatch(r"\$\w+|\$?\{.*\}|%s", value))
    addresses = re.findall(r"://[^\s\"'`]{24,2000}", text)  # a webhook's key is a part of its path
    parts = (part for address in addresses for part in re.findall(r"[\w-]{20,}", address.partition("?")[0]))
    yield from (part for part in parts if looks_random(part, 12) and not re.fullmatch(r"[0-9a-f-]+", part))
    # The scanner's patterns are made for lines of code, and take quadratic time on long ones.
    parts = (line[at : at + 600] for line in text.split("\n") for at in range(0, len(line), 300))
    for part in dict.fromkeys(part for part in parts if re.search(r"[\w+/=-]{10}", part)):
        for pattern in _scanners_patterns():
            for found in pattern.finditer(part):
                # A short group is a key's prefix, and a long one is the key without what stands around it.
                value = max((group or "" for group in found.groups()), key=len, default="")
                start, end = found.span()
                if len(value) >= 16:
                    yield value
                elif not part[start - 1 : start].isalnum() or not found[0][0].isalnum():
                    key = (found[0] + re.split(r"[^\w-]", part[end:])[0] * found[0][-1].isalnum()).strip(' \t"=:')
                    yield from [key] * (len(key) >= 20 or not key.isalpha())


def suspects_in_text(text: str) -> Iterator[str]:
    """Quoted strings that look like keys or passwords, and the remains of such words where a line was cut."""
    for value in _QUOTED.findall(text):
        is_password = re.fullmatch(r"(?=.*\d)(?=.*[A-Za-z]{2})(?=.*[!#$&*^])[\w!@#$%^&*+-]{8,64}", value)
        if is_password or (looks_random(value) and re.fullmatch(r"[\w+/=.:-]+", value) and value[0] not in "/."):
            yield value
    yield from (word for word in _CUT_WORD.findall(text) if looks_random(word, 8))


@functools.cache
def _scanners_patterns() -> list[Any]:
    """Only the patterns of detect-secrets: its scan would ask each provider whether a key is live."""
    with uninterrupted():
        shows_warnings = warnings.showwarning
        from detect_secrets.core.plugins.util import get_mapping_from_secret_type_to_class

        plugins: Any = get_mapping_from_secret_type_to_class()
        if warnings.showwarning is not shows_warnings:  # its import sends all of the user's warnings to a silent logger
            logging.captureWarnings(False)
    others = ("BasicAuthDetector", "IPPublicDetector", "PrivateKeyDetector")  # they match no key, or only its label
    kinds = (kind for kind in plugins.values() if kind.__name__ not in others)
    return [pattern for kind in kinds for pattern in getattr(kind, "denylist", ())]
