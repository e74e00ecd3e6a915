"""What ran, what each statement reads and writes, and which statements a failure needs."""
