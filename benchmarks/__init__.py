"""strew's benchmarks. docs/performance.md has the method and the current figures."""
