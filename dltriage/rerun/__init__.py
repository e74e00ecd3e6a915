"""Run a failure again in a fresh process: what to replay, the process itself, and what it must not touch."""
