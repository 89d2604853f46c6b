"""The encoder, its two heads, and the weights they start from."""
