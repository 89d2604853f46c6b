"""What it means for two texts to be the same."""

import unicodedata
from hashlib import blake2b


def text_key(text: str) -> bytes:
    """A short key that texts share if they differ only in case, white space or Unicode form."""
    plain = "".join(unicodedata.normalize("NFC", text).casefold().split())
    return blake2b(plain.encode(errors="replace"), digest_size=16).digest()
