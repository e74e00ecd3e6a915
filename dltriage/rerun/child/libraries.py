"""Rewrite the arguments by which the user's code asks a library for the GPU, or for what only a GPU has."""

from __future__ import annotations

import functools
from typing import Any

from dltriage.probes.imports import when_imported
from dltriage.rerun.protection.wrapping import wrap, wrap_when_imported

_GPU_ONLY = (
    "device_map",
    "load_in_4bit",
    "load_in_8bit",
    "max_memory",
    "offload_folder",
    "quantization_config",
    "use_flash_attention_2",
    "use_kernels",
)


def keep_on_the_cpu(keeps_autocast: bool) -> None:
    lightning = functools.partial(_lightning, keeps_autocast)
    for module in ("lightning.pytorch.trainer.trainer", "pytorch_lightning.trainer.trainer"):
        wrap_when_imported(module, "Trainer.__init__", lightning)
    for module in ("lightning.fabric.fabric", "lightning_fabric.fabric"):
        wrap_when_imported(module, "Fabric.__init__", lightning)
    for package in ("lightning.fabric", "lightning.pytorch", "lightning_fabric", "pytorch_lightning"):
        wrap_when_imported(f"{package}.accelerators", "find_usable_cuda_devices", lambda *_, **__: [0])
    wrap_when_imported("transformers.training_args", "TrainingArguments.__post_init__", _training_arguments)
    wrap_when_imported("transformers.pipelines.base", "Pipeline.__init__", _without_device)
    wrap_when_imported("accelerate.accelerator", "Accelerator.__init__", _accelerator)
    wrap_when_imported("ignite.engine", "create_supervised_trainer", _ignite)
    wrap_when_imported("ignite.engine", "create_supervised_evaluator", _ignite)
    wrap_when_imported("safetensors.torch", "load_file", lambda original, filename, *_, **__: original(filename))
    when_imported("transformers.modeling_utils", _load_on_the_cpu)


def _lightning(keeps_autocast: bool, original: Any, *args: Any, **kwargs: Any) -> Any:
    kwargs.update(accelerator="cpu", devices=1, strategy="auto", num_nodes=1)
    if not keeps_autocast and str(kwargs.get("precision")) in ("16", "bf16", "16-mixed", "bf16-mixed"):
        kwargs["precision"] = "32-true"
    return original(*args, **kwargs)


def _training_arguments(original: Any, arguments: Any) -> Any:
    off = {
        "fp16": False,
        "bf16": False,
        "tf32": None,
        "fp16_full_eval": False,
        "bf16_full_eval": False,
        "torch_compile": False,
    }
    vars(arguments).update(off, use_cpu=True, report_to="none", push_to_hub=False, deepspeed=None)
    if any(word in str(arguments.optim).lower() for word in ("8bit", "paged", "bnb", "apex")):
        arguments.optim = "adamw_torch"
    return original(arguments)


def _without_device(original: Any, *args: Any, **kwargs: Any) -> Any:
    return original(*args, **{**kwargs, "device": None})


def _accelerator(original: Any, *args: Any, **kwargs: Any) -> Any:
    return original(*args, **{**kwargs, "cpu": True, "mixed_precision": "no", "log_with": None})


def _ignite(original: Any, *args: Any, **kwargs: Any) -> Any:
    return original(*args, **{key: value for key, value in kwargs.items() if key not in ("amp_mode", "scaler")})


def _load_on_the_cpu(modeling: Any) -> None:
    load = modeling.PreTrainedModel.from_pretrained.__func__

    def from_pretrained(cls: type, *args: Any, **kwargs: Any) -> Any:
        kwargs = {key: value for key, value in kwargs.items() if key not in _GPU_ONLY}
        if "flash" in str(kwargs.get("attn_implementation")):
            del kwargs["attn_implementation"]
        return load(cls, *args, **kwargs)

    modeling.PreTrainedModel.from_pretrained = classmethod(from_pretrained)
    wrap(modeling.PreTrainedModel, "__init__", _without_flash_attention)


def _without_flash_attention(original: Any, model: Any, config: Any, *args: Any, **kwargs: Any) -> Any:
    if "flash" in str(getattr(config, "_attn_implementation", None)):
        config._attn_implementation = None
    return original(model, config, *args, **kwargs)
