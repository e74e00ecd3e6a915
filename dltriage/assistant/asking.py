"""The user's assistant: a function of theirs, or a server that speaks OpenAI's chat protocol."""

from __future__ import annotations

import math
import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

from dltriage.messages import UserError, listing, say, shorten
from dltriage.probes.imports import uninterrupted
from dltriage.render.privacy import scrubbed

OPENAI = "https://api.openai.com/v1"
SECONDS = 180.0
_KEYS = ("base_url", "model", "key_variable", "timeout", "max_tokens")


@dataclass
class Assistant:
    name: str
    place: str  # where a prompt goes, in words
    _answer: Callable[[str], object]

    def ask(self, prompt: str) -> str:
        """Raises UserError, with one line."""
        reply = self._answer(prompt)
        if reply is not None and not isinstance(reply, str):
            raise UserError(say("{name} gave a `{kind}`, and no text.", name=self.name, kind=type(reply).__name__))
        if not (reply and reply.strip()):
            raise UserError(say("{name} gave an empty reply.", name=self.name))
        return reply


def assistant_from(setting: object) -> Assistant | None:
    """Raises UserError for a setting that cannot be used. It quotes no value, as one may be a key."""
    if setting is None:
        return None
    if callable(setting):
        return _of_a_function(setting)
    if not isinstance(setting, Mapping) or not isinstance(setting.get("model"), str):
        raise UserError(
            say(
                "`DLTriage.assistant` is a function from a prompt to a reply, or a server's settings, such as "
                '`dict(base_url="http://localhost:11434/v1", model="qwen3")`.'
            )
        )
    if unknown := [f"`{shorten(str(key), 20)}`" for key in setting if key not in _KEYS]:
        raise UserError(
            say(
                "`DLTriage.assistant` does not take {keys}. It takes {known}. Keep a key in the environment, and name "
                "that variable in `key_variable`.",
                keys=listing(unknown),
                known=listing(f"`{key}`" for key in _KEYS),
            )
        )
    server = _Server(**setting)
    return Assistant(
        server.model, say("the model `{model}` at {url}", model=server.model, url=server.base_url), server.ask
    )


def _of_a_function(function: Callable[[str], object]) -> Assistant:
    own = str(getattr(function, "__name__", type(function).__name__))
    name = say("Your assistant")

    def answer(prompt: str) -> object:
        try:
            return function(prompt)
        except Exception as error:
            slots = {"name": name, "type": type(error).__name__, "message": shorten(scrubbed(str(error)), 200)}
            raise UserError(say("{name} raised {type}: {message}", **slots)) from None

    return Assistant(name, say("your function `{name}`", name=own), answer)


@dataclass
class _Server:
    model: str
    base_url: str = OPENAI
    key_variable: str = ""
    timeout: float = SECONDS
    max_tokens: int | None = None

    def __post_init__(self) -> None:
        self.base_url = str(self.base_url).strip().rstrip("/").removesuffix("/chat/completions")
        try:
            parts = urlsplit(self.base_url)
        except ValueError:
            parts = urlsplit("")
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.username or parts.query:
            raise UserError(
                say("`base_url` has to look like `http://localhost:11434/v1`, with no password or key in it.")
            )
        if type(self.timeout) not in (int, float) or not 0 < self.timeout < math.inf:
            raise UserError(say("`timeout` has to be a number of seconds."))
        if self.key_variable and not (str(self.key_variable).isidentifier() and self.key_variable.isupper()):
            raise UserError(say("`key_variable` is the name of a variable of the environment, and not the key itself."))
        # One service's key is not sent to another.
        self.key_variable = self.key_variable or "OPENAI_API_KEY" * (self.base_url == OPENAI)

    def ask(self, prompt: str) -> object:
        key = os.environ.get(self.key_variable, "").strip() if self.key_variable else "none"
        if not key or not key.isascii() or not key.isprintable():
            raise UserError(say("Nothing was sent: the environment has no key in `{name}`.", name=self.key_variable))
        try:
            with uninterrupted():
                import openai
        except ImportError:
            raise UserError(say("To ask a server, install its client: `pip install 'dltriage[assistant]'`.")) from None
        sender = openai.DefaultHttpxClient(follow_redirects=False)  # the brief goes where the user was told
        options: dict[str, Any] = {"max_tokens": self.max_tokens} if self.max_tokens else {}
        try:
            with openai.OpenAI(
                base_url=self.base_url, api_key=key, timeout=self.timeout, max_retries=0, http_client=sender
            ) as client:
                answer = client.chat.completions.create(
                    model=self.model, messages=[{"role": "user", "content": prompt}], **options
                )
                message = answer.choices[0].message
        except openai.APITimeoutError:
            problem = say(
                "{url} gave no answer within {seconds} s. Allow more with `timeout`.",
                url=self.base_url,
                seconds=f"{self.timeout:g}",
            )
        except openai.APIConnectionError:
            problem = say("{url} could not be reached. Is the server running?", url=self.base_url)
        except openai.APIStatusError as error:
            problem = self._refusal(error.status_code, error.body).replace(key if self.key_variable else "\0", "…")
        except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError):
            problem = say("The answer of {url} is not a chat reply. Does the address end in `/v1`?", url=self.base_url)
        else:
            if refusal := getattr(message, "refusal", None):
                raise UserError(say("{name} declined: {reason}", name=self.model, reason=shorten(str(refusal), 200)))
            return getattr(message, "content", None)
        raise UserError(problem)

    def _refusal(self, status: int, body: object) -> str:
        slots = {"url": self.base_url, "status": status}
        if status in (401, 403):  # its own words often quote the key
            return say("{url} refused the request ({status}). Check the key that `key_variable` names.", **slots)
        if status == 429:
            return say("{url} says that a rate limit or a quota is used up ({status}). Try again later.", **slots)
        told = body.get("message", body) if isinstance(body, Mapping) else body
        return say("{url} answered with the status {status}: {reason}", reason=shorten(str(told or "-"), 160), **slots)
