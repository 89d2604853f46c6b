"""The labs, installed so that `ulmfit labs` can copy them out."""
