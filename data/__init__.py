"""The data sets and weights that are installed with ulmfit."""
