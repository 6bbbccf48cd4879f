"""Random state derived from names, so that none depends on what happened before."""

import hashlib
import random


def derive_seed(*names: object) -> int:
    """31 bits, which every server accepts."""
    digest = hashlib.blake2b(repr(names).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1


def random_for(*names: object) -> random.Random:
    return random.Random(repr(names))
