"""Labelling a file of any length, a block of rows at a time."""
