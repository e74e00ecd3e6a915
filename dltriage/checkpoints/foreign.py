"""Say what a file is when it is not a checkpoint that can be read."""

from __future__ import annotations

from dltriage.messages import say

_PACKED = {b"BZh": "bzip2", b"\xfd7zXZ": "xz", b"\x28\xb5\x2f\xfd": "Zstandard", b"7z\xbc\xaf": "7-Zip", b"Rar!": "RAR"}
_OTHERS = {b"GGUF": "GGUF", b"\x89HDF": "HDF5", b"\x93NUMPY": "NumPy", b"\x89PNG": "PNG", b"\xff\xd8\xff": "JPEG"}


def what_it_is(head: bytes, name: str) -> str:
    if not head:
        return say("It is empty. Copy or save it again.")
    if head.startswith(b"version https://git-lfs"):
        return say("It is a Git LFS pointer, and not the file itself. Run `git lfs pull`.")
    if head.lstrip().lower().startswith((b"<!doctype", b"<html", b"<?xml")):
        return say("It is a web page, probably saved by a download that failed.")
    if kind := next((kind for magic, kind in _PACKED.items() if head.startswith(magic)), None):
        return say("It is compressed with {kind}. Unpack it first.", kind=kind)
    kind = next((kind for magic, kind in _OTHERS.items() if head.startswith(magic)), None)
    if kind or name.endswith(".onnx"):
        return say("It is in the {kind} format, which dltriage does not read.", kind=kind or "ONNX")
    if len(head) > 20 and not any(head):
        return say("It starts with nothing but zeros, as after a copy or a download that did not finish.")
    if all(byte >= 32 or byte in b"\t\r\n" for byte in head) and head[:8].isascii() and len(head) > 4:
        return say("It is text, and not a checkpoint.")
    if len(head) <= 20:
        return say("It is truncated, or not a checkpoint: it has only {size} bytes.", size=len(head))
    return say("It is not a PyTorch, safetensors or Paddle file: it starts with {start}.", start=head[:8].hex(" "))
