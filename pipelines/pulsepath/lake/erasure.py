"""Erased people are remembered only as salted hashes: enough to keep them out, not enough to list them."""

import hashlib
from collections.abc import Sequence

from pulsepath.sqltext import literal


def salted_hash(salt: str, user_id: str) -> str:
    return hashlib.sha256((salt + user_id).encode()).hexdigest()


def erased_condition(column: str, salt: str, erased: Sequence[str]) -> str:
    if not erased:
        return "false"
    return f"coalesce(sha256({literal(salt)} || {column}) IN ({', '.join(map(literal, erased))}), false)"
