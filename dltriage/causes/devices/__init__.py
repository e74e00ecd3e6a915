"""Tensors on the wrong device, and too many on the right one."""
