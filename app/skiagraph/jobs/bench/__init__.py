"""Benchmarks. Each job is a module with `run(backend, quick)`, which yields rows."""
