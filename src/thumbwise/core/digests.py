"""Digests that are the same on every machine and in every version."""

from hashlib import blake2b

import msgspec

_BLANK = blake2b(digest_size=16)
_encode = msgspec.json.Encoder(order="deterministic").encode


def digest(*values: object) -> str:
    """32 hex digits for any values that JSON can hold, records included."""
    state = _BLANK.copy()  # Quicker than a new one.
    state.update(_encode(values))
    return state.hexdigest()
