"""The states of the global random streams: Python's, NumPy's and the frameworks' on the CPU. Reading draws nothing."""

from __future__ import annotations

import importlib
import pickle
import random
import sys
from array import array
from typing import Any

STREAM_MODULES = {
    "random": "random",
    "numpy": "numpy.random",
    "torch": "torch",
    "paddle": "paddle",
    "oneflow": "oneflow",
}
STREAMS = tuple(STREAM_MODULES)


def read_state(stream: str) -> Any:
    """A compact, comparable state; None while the library is not imported."""
    if stream == "random":
        version, words, gauss = random.getstate()
        return version, array("L", words).tobytes(), gauss
    if stream == "numpy":
        module = sys.modules.get("numpy.random")
        is_usual = hasattr(module, "get_state") and "MT19937" in str(module.mtrand._rand)  # type: ignore[union-attr]
        state = module.get_state() if module and is_usual else None  # of another generator it warns
        return (state[0], state[1].tobytes(), *state[2:]) if isinstance(state, tuple) else None
    if stream == "paddle":
        read = getattr(sys.modules.get("paddle"), "get_rng_state", None)
        return pickle.dumps(read("cpu")) if read else None
    if stream == "oneflow":
        generator = getattr(sys.modules.get("oneflow"), "default_generator", None)
        return generator.get_state().numpy().tobytes() if generator else None
    torch = sys.modules.get("torch")
    if not hasattr(torch, "default_generator") or torch is None:
        return None
    with torch._C.DisableTorchFunction():
        state = torch.default_generator.get_state()
        return state.numpy().tobytes() if "numpy" in sys.modules else bytes(state.tolist())


def read_states() -> dict[str, Any]:
    return {stream: state for stream in STREAMS if (state := read_state(stream)) is not None}


def write_state(stream: str, state: Any) -> None:
    if stream == "random":
        random.setstate((state[0], tuple(array("L", state[1])), state[2]))
    elif stream == "numpy":
        numpy = importlib.import_module("numpy")
        numpy.random.set_state((state[0], numpy.frombuffer(state[1], dtype=numpy.uint32), *state[2:]))
    elif stream == "paddle":
        importlib.import_module("paddle").set_rng_state(pickle.loads(state), "cpu")
    elif stream == "oneflow":
        oneflow = importlib.import_module("oneflow")
        oneflow.default_generator.set_state(oneflow.tensor(list(state), dtype=oneflow.uint8))
    else:
        torch = importlib.import_module("torch")
        with torch._C.DisableTorchFunction():
            torch.default_generator.set_state(torch.frombuffer(bytearray(state), dtype=torch.uint8))
