"""In a scan, float weights are neither initialised, nor loaded, nor saved."""

from __future__ import annotations

import contextlib
import os
import re
from typing import TYPE_CHECKING, Any

from dltriage.probes.imports import when_imported
from dltriage.rerun.protection.wrapping import wrap, wrap_when_imported

if TYPE_CHECKING:
    from dltriage.rerun.child.marks import Marks
    from dltriage.rerun.child.scan.placeholders import Placeholders
    from dltriage.rerun.child.streams import Streams

_FLOATS = {"F64": "float64", "F32": "float32", "F16": "float16", "BF16": "bfloat16"}
_WEIGHT_KEY = re.compile(r"weight|bias|^exp_avg|running_(mean|var)")
_scan: _Weights | None = None


def install() -> None:
    """Libraries bind their loaders when they are imported, so this comes first. It is idle until a scan starts."""
    for module, name, method in (
        ("torch.serialization", "load", "load"),
        ("safetensors", "safe_open", "open"),
        ("safetensors.torch", "load_file", "load_file"),
        ("safetensors.torch", "save_file", "save_file"),
    ):
        wrap_when_imported(module, name, _while_scanning(method))


def _while_scanning(method: str) -> Any:
    def call(original: Any, /, *args: Any, **kwargs: Any) -> Any:
        return getattr(_scan, method)(original, *args, **kwargs) if _scan else original(*args, **kwargs)

    return call


def leave_out(placeholders: Placeholders, marks: Marks, streams: Streams) -> None:
    global _scan
    _scan = _Weights(placeholders, marks, streams)


class _Weights:
    def __init__(self, placeholders: Placeholders, marks: Marks, streams: Streams) -> None:
        import torch

        self._torch, self._placeholders, self._marks, self._streams = torch, placeholders, marks, streams
        os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"  # other threads are not watched
        wrap(torch.nn.Parameter, "__new__", self._parameter)
        wrap(torch.nn.init, "_no_grad_trunc_normal_", self._truncated_normal)
        when_imported("transformers.modeling_utils", self._adapt_transformers)

    def placeholder(self, shape: Any, dtype: Any, like: Any = None) -> Any:
        return self._placeholders.new(shape, dtype, self._marks.of(like))

    def _is_float(self, value: Any) -> bool:
        torch = self._torch
        is_plain = type(value) in (torch.Tensor, torch.nn.Parameter) and value.layout == torch.strided
        return is_plain and not value.is_meta and value.is_floating_point()

    def _parameter(self, original: Any, cls: type, data: Any = None, *args: Any, **kwargs: Any) -> Any:
        if self._is_float(data) and not self._marks.of(data).invented:
            data = self.placeholder(data.shape, data.dtype, data)
        return original(cls, data, *args, **kwargs)

    def _truncated_normal(
        self, original: Any, tensor: Any, mean: float, std: float, a: float, b: float, **more: Any
    ) -> Any:
        """It draws again until every value is in range, which the scan's fill may never be."""
        if not self._marks.of(tensor).invented:
            return original(tensor, mean, std, a, b, **more)
        if min(mean - a, b - mean) < 7 * std:  # the real run may have drawn again
            self._streams.exact.discard("torch")
        is_rejecting = "normal_" in original.__code__.co_names  # older releases transform uniform numbers
        return tensor.normal_(**more) if is_rejecting else tensor.uniform_(**more)

    def load(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        try:
            content = original(*args, **{**kwargs, "mmap": True})
        except (RuntimeError, ValueError):  # an old file, or an open one
            content = original(*args, **kwargs)
        self._put_placeholders_in(content)
        return content

    def _put_placeholders_in(self, content: Any) -> None:
        """The same kind of file also holds data, which stays."""
        for key, value in list(content.items()) if isinstance(content, dict) else ():
            if self._is_float(value) and (_WEIGHT_KEY.search(str(key)) or (value.dim() and not any(value.stride()))):
                content[key] = self.placeholder(value.shape, value.dtype)
            else:
                self._put_placeholders_in(value)

    def open(self, original: Any, *args: Any, **kwargs: Any) -> Any:
        file = original(*args, **kwargs)
        framework = kwargs.get("framework", args[1] if len(args) > 1 else None)
        return _PlaceholderFile(file, self) if framework in ("pt", "torch", "pytorch") else file

    def load_file(self, original: Any, filename: Any, *args: Any, **kwargs: Any) -> Any:
        import safetensors

        with safetensors.safe_open(filename, framework="pt") as file:
            return {key: file.get_tensor(key) for key in file.keys()}  # noqa: SIM118

    def save_file(self, original: Any, tensors: dict[str, Any], *args: Any, **kwargs: Any) -> None:
        if not any(self._marks.of(tensor).invented for tensor in tensors.values()):
            original(tensors, *args, **kwargs)

    def _adapt_transformers(self, modeling: Any) -> None:
        model, load = modeling.PreTrainedModel, modeling.PreTrainedModel.from_pretrained.__func__

        def from_pretrained(cls: Any, name: Any, *args: Any, **kwargs: Any) -> Any:
            config: Any = kwargs.get("config")
            if config is None:
                with contextlib.suppress(Exception):
                    config, _ = cls.config_class.from_pretrained(name, return_unused_kwargs=True, **_settings(kwargs))
            if getattr(config, "quantization_config", None) is None:
                return load(cls, name, *args, **kwargs)
            del config.quantization_config  # the file holds packed weights, whose shapes are not the model's
            self._streams.exact.discard("torch")
            return cls._from_config(config).eval()

        model.from_pretrained = classmethod(from_pretrained)
        model.save_pretrained = lambda self, save_directory, *_, **__: self.config.save_pretrained(save_directory)


def _settings(kwargs: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in kwargs.items() if key not in ("config", "quantization_config")}


class _PlaceholderFile:
    """An open safetensors file, of which only the header and the integers are read."""

    def __init__(self, file: Any, weights: _Weights) -> None:
        self._file, self._weights = file, weights

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)

    def __enter__(self) -> _PlaceholderFile:
        self._file.__enter__()
        return self

    def __exit__(self, *details: object) -> None:
        self._file.__exit__(*details)

    def get_slice(self, key: str) -> Any:
        part = self._file.get_slice(key)
        return _PlaceholderSlice(part, self._weights) if part.get_dtype() in _FLOATS else part

    def get_tensor(self, key: str) -> Any:
        part = self.get_slice(key)
        return part[...] if isinstance(part, _PlaceholderSlice) else self._file.get_tensor(key)


class _PlaceholderSlice:
    def __init__(self, part: Any, weights: _Weights) -> None:
        self.get_shape, self.get_dtype, self._weights = part.get_shape, part.get_dtype, weights

    def __getitem__(self, index: Any) -> Any:
        import torch

        whole = self._weights.placeholder(self.get_shape(), getattr(torch, _FLOATS[self.get_dtype()]))
        return whole if index is ... else whole[index]
