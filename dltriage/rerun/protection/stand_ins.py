"""What the user's own imports get in the place of trackers and database servers. Libraries get the real thing."""

from __future__ import annotations

import builtins
import os
import sys
import types
from collections.abc import Iterator
from typing import Any

from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.wrapping import Replacement, caller_is_user, wrap, wrap_when_imported

# wandb has a switch of its own, which keeps `wandb.config` working.
_TRACKERS = ("aim", "clearml", "comet_ml", "google.colab", "kaggle_secrets", "mlflow", "neptune", "swanlab", "trackio")
_UPLOADS = [
    ("huggingface_hub._login", "login notebook_login interpreter_login logout"),
    ("transformers.utils.hub", "PushToHubMixin.push_to_hub"),
    ("transformers.modeling_utils", "PreTrainedModel.push_to_hub"),
    ("transformers.trainer", "Trainer.push_to_hub Trainer.init_hf_repo Trainer._push_from_checkpoint"),
    ("wandb", "login"),
]


class _Inert(types.ModuleType):
    """Stands for a service, and for anything that is got from it. Its name is the kind of service."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        if name == "userdata":  # Colab's
            return types.SimpleNamespace(get=_secret, SecretNotFoundError=KeyError, NotebookAccessError=KeyError)
        return _secret if name == "get_secret" else self  # Kaggle's

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return refusals.withhold(self.__name__, self)

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (object,)

    __getitem__ = __enter__ = __call__

    def __setitem__(self, key: object, value: object) -> None:
        self()

    def __iter__(self) -> Iterator[Any]:
        return iter(())

    def __exit__(self, *_: object) -> None:
        return None


def _secret(key: str = "", **named: str) -> str:
    """Only the notebook's page can give it. The kernel has often put it into the environment."""
    return os.environ.get(key or next(iter(named.values()), "")) or "secret"


def install() -> None:
    wrap(builtins, "__import__", _import)
    for module, names in _UPLOADS:
        for name in names.split():
            wrap_when_imported(module, name, lambda *args, **kwargs: refusals.withhold("trackers", None))


def _import(
    original: Any, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    is_tracker = not level and any(name == known or name.startswith(known + ".") for known in _TRACKERS)
    if is_tracker and caller_is_user():
        return _Inert("trackers")
    module = original(name, globals, locals, fromlist, level)
    names = getattr(sys.modules.get(name), "__dict__", {})
    if "apilevel" in names and "connect" in names and not isinstance(names["connect"], Replacement):  # PEP 249
        wrap(sys.modules[name], "connect", _connect)
    return module


def _connect(original: Any, *args: Any, **kwargs: Any) -> Any:
    """A loop that logs its loss to a server still has to reach its error."""
    tried = len(refusals.connections())
    try:
        return original(*args, **kwargs)
    except Exception:
        if len(refusals.connections()) == tried or not caller_is_user():
            raise
    return refusals.withhold("databases", _Inert("databases"))
