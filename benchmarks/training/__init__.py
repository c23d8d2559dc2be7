"""Steps of training in torch: `python -m benchmarks.training`."""
