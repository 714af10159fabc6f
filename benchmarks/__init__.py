"""The pipeline's own cost, measured on the simulator: `.venv/bin/python -m benchmarks`."""
