"""Check the operands of the operators that can assert on the GPU, before they are launched."""
