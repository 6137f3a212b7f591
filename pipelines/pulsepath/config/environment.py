"""`${NAME}` in a setting stands for that environment variable, and `$${NAME}` for the text itself."""

import os
import re
from collections.abc import Iterator
from typing import Any

from pulsepath.errors import ConfigError

_VARIABLE = re.compile(r"\$(\$?)\{([A-Za-z_]\w*)\}")
# These stay in the config as written, and go through `expand` where they are used. So the config holds no password,
# and whoever only reads the lake needs none.
_EXPANDED_WHEN_USED = re.compile(r"(sources|destinations)\[\d+\]\.url|alerts\.destinations")


def expand(text: str) -> str:
    def value(found: re.Match[str]) -> str:
        escaped, name = found.groups()
        if escaped:
            return found[0][1:]
        if not os.environ.get(name):
            raise ConfigError(f"the environment variable {name} is not set")
        return os.environ[name]

    return _VARIABLE.sub(value, text)


def expand_settings(settings: Any, key: str = "") -> Any:
    """The same for every text in a TOML document."""
    if _EXPANDED_WHEN_USED.fullmatch(key):
        return settings
    if isinstance(settings, dict):
        return {name: expand_settings(value, f"{key}.{name}".lstrip(".")) for name, value in settings.items()}
    if isinstance(settings, list):
        return [expand_settings(value, f"{key}[{number}]") for number, value in enumerate(settings, start=1)]
    try:
        return expand(settings) if isinstance(settings, str) else settings
    except ConfigError as error:
        raise ConfigError(f"{key}: {error}") from None


def conceal(message: str, written: object) -> str:
    """Puts `${NAME}` back in a message, for each variable that the settings as written name."""
    for name, value in sorted(_variables(written), key=lambda pair: -len(pair[1])):
        message = re.sub(rf"(?<!\w){re.escape(value)}(?!\w)", f"${{{name}}}", message)
    return message


def _variables(written: object) -> Iterator[tuple[str, str]]:
    for _, name in _VARIABLE.findall(str(written)):
        if value := os.environ.get(name):
            yield name, value
