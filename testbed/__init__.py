"""A real control plane on loopback, and what plays on it, for the demo, the tests and the benchmarks."""
