"""Benchmarks. docs/performance.md has the results, and says what each one measures."""
