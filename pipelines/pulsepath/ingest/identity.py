"""Where else a person's id turns up: as the anonymous id of their devices, and in files' names."""

import re
from dataclasses import dataclass

from pulsepath.lake.erasure import salted_hash

ANONYMOUS_PREFIX = "device:"
"""Before a device's id, this makes the user id of its events until someone logs in there."""


ROW_HASH = "left(sha1(concat_ws(chr(31), device_id, epoch_us(ts), screen, event)), 16)"
"""SQL for what an anonymous event is known by, however often and in whatever file it is sent."""


def stored_id(typed: str) -> str:
    """An id as it is stored: without the blanks around it, or the `.0` that pandas adds to a whole number."""
    return re.sub(r"^(0|[1-9][0-9]*)\.0$", r"\1", typed.strip(" \0\t\n\u00a0\u200b\ufeff"))


@dataclass(frozen=True)
class Erased:
    salt: str = ""
    hashes: frozenset[str] = frozenset()

    def blanked(self, name: str) -> str:
        """The name as an erasure leaves it. Only the ids' hashes are known, so every run of whole words is tried."""
        words = list(re.finditer(r"[^\W_]+", name)) if self.hashes else []
        for position, first in enumerate(words):
            for last in reversed(words[position:]):
                if salted_hash(self.salt, name[first.start() : last.end()]) in self.hashes:
                    return f"{name[: first.start()]}(erased){self.blanked(name[last.end() :])}"
        return name
