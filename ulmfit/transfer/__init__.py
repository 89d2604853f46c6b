"""The transfer-learning methods around ULMFiT. docs/transfer.md describes them."""
