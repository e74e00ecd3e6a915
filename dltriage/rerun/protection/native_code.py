"""Where the system cannot hold native code back, none runs but that of the libraries which we know."""

from __future__ import annotations

import builtins
import functools
import importlib.machinery
import os
import re
import sys
import types
from typing import Any

from dltriage.probes.imports import when_imported
from dltriage.rerun.protection import refusals
from dltriage.rerun.protection.wrapping import caller_is_user, is_user_frame, wrap, wrap_when_imported

# They compute, and reach files through Python or through the functions of `native_files` and `declared_paths`.
_KNOWN = frozenset(
    "Levenshtein PIL accelerate albumentations bitsandbytes charset_normalizer contourpy cv2 datasets gensim h5py "
    "huggingface_hub ignite jieba joblib kiwisolver librosa lightning llvmlite markupsafe matplotlib msgpack nltk "
    "numba numpy oneflow orjson paddle pandas peft psutil pyarrow pycocotools pydantic pydantic_core pytorch_lightning "
    "rapidfuzz regex safetensors scipy sentencepiece shapely skimage sklearn soundfile soxr spacy statsmodels "
    "tensorboard tensorboardX threadpoolctl tiktoken timm tokenizers torch torchaudio torchmetrics torchvision "
    "transformers triton ujson wandb xxhash yaml zstandard".split()
)
# Parts of those and of Python that reach files or hosts with no function that could be wrapped.
_CLOSED_EXTENSIONS = ("_dbm", "_gdbm", "syslog")
_CLOSED_NAMES = {
    "pyarrow.flight": ".*",
    "pyarrow.fs": "[A-Z].*|copy_files",
    "pyarrow.orc": ".*[Ww]rite.*",
    "sentencepiece": ".*Trainer",
    "torch.distributed": "init_.*|rpc",
}


class _Refused(ImportError):
    """A library whose native code is optional goes on without it."""


class _Unusable(types.ModuleType):
    """Code that imports a package often has no use for it on the way to the error."""

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return self

    def __mro_entries__(self, bases: object) -> tuple[type]:
        return (type(self),)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        refusals.refuse_native_call(self.__name__)


_refused: list[str] = []


def refuse_unknown() -> None:
    wrap(importlib.machinery.ExtensionFileLoader, "create_module", _create_module)
    wrap(builtins, "__import__", _import)
    sys.addaudithook(_audit)
    wrap_when_imported("h5py", "Group.create_dataset", _without_external_files)
    for module, names in _CLOSED_NAMES.items():
        when_imported(module, functools.partial(_close, re.compile(names)))


def _close(names: re.Pattern[str], module: types.ModuleType) -> None:
    """To the user's code only: the library has its own uses for them."""

    class Closed(types.ModuleType):
        def __getattribute__(self, name: str) -> Any:
            if not name.startswith("_") and names.fullmatch(name) and caller_is_user():
                return _Unusable(f"{module.__name__}.{name}")
            return super().__getattribute__(name)

    module.__class__ = Closed


def _without_external_files(original: Any, *args: Any, **kwargs: Any) -> Any:
    return refusals.refuse_native_call("h5py") if kwargs.get("external") else original(*args, **kwargs)


def _is_known(module: str) -> bool:
    package = module.partition(".")[0]
    return package in _KNOWN or package in sys.stdlib_module_names or package == "dltriage"


def _is_needed_by_known() -> bool:
    """Whether a known library is being imported, and has asked for it."""
    frame: types.FrameType | None = sys._getframe(1)
    while frame and not is_user_frame(frame):
        if frame.f_code.co_name == "<module>" and str(frame.f_globals.get("__name__")).partition(".")[0] in _KNOWN:
            return True
        frame = frame.f_back
    return False


def _create_module(original: Any, loader: Any, spec: Any) -> Any:
    if spec.name in _CLOSED_EXTENSIONS or not (_is_known(spec.name) or _is_needed_by_known()):
        _refused.append(spec.name)
        refusals.refuse(reason := refusals.no_native_code_of(spec.name.partition(".")[0]))
        raise _Refused(reason, name=spec.name)
    return original(loader, spec)


def _audit(event: str, arguments: tuple[Any, ...]) -> None:
    if event not in ("ctypes.dlopen", "ctypes.dlsym"):
        return
    frame: types.FrameType | None = sys._getframe(1)
    while frame and str(frame.f_globals.get("__name__")).partition(".")[0] == "ctypes":
        frame = frame.f_back
    module = str(frame.f_globals.get("__name__")) if frame else "ctypes"
    if frame and (is_user_frame(frame) or not (_is_known(module) or _is_needed_by_known())):
        _refused.append(module)
        refusals.refuse_native_call("ctypes" if is_user_frame(frame) else module.partition(".")[0])


def _import(
    original: Any, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
) -> Any:
    if level or not caller_is_user():
        return original(name, globals, locals, fromlist, level)
    package, before = name.partition(".")[0], len(_refused)
    try:
        module = original(name, globals, locals, fromlist, level)
    except Exception:
        if len(_refused) == before or package in _KNOWN:
            raise
        return _Unusable(package)
    return module if _is_known(package) or not _has_native_code(package) else _Unusable(package)


def _has_native_code(package: str) -> bool:
    """A known library may have loaded it already."""
    names = (name for name in list(sys.modules) if name.partition(".")[0].strip("_") == package)
    files = (getattr(sys.modules[name], "__dict__", {}).get("__file__") or "" for name in names)
    return any(os.path.splitext(file)[1] in (".so", ".pyd") for file in files)
