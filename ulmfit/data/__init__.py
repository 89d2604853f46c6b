"""Tables, splits, tokens and batches. Reading and splitting import no torch."""
