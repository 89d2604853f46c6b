"""Grids of runs, their records, and the paper's tables and figures."""
