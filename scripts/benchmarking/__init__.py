"""The parts of scripts/benchmark.py and scripts/scaling.py."""
