"""Which of a table's columns can hold a person's id."""

import re
from collections.abc import Collection, Mapping

_TEXT = re.compile(r"(VARCHAR|TEXT|STRING|CHAR|UUID)(\(\d+\))?(\[\])?")
WHOLE_NUMBER = re.compile(r"(U?(TINY|SMALL|BIG|HUGE)?INT(EGER|\d+)?|LONG|SHORT|DECIMAL\(\d+(, ?0)?\))(\[\])?")


def possible_id_columns(types: Mapping[str, str], known_not_to_be: Collection[str]) -> list[str]:
    """For a project's table, which may keep ids under any name: any text, and any whole number named like an id."""
    return [
        name
        for name, kind in types.items()
        if name == "user_id"
        or (
            name not in known_not_to_be
            and (_TEXT.fullmatch(kind.upper()) or (WHOLE_NUMBER.fullmatch(kind.upper()) and re.search("ids?$", name)))
        )
    ]
