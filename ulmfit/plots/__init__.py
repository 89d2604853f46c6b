"""The figures. Each function takes plain data, draws in `ax` if it is given one, and returns the figure."""
