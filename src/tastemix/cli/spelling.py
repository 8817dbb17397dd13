"""Options as the command line spells them."""

import re
import shlex

from tastemix.messages import Option

_RENAMED = {"line_up": "products"}  # where a flag does not mirror its argument


def as_flag(option: Option) -> str:
    """Spell an option as it is typed: `--weight`, `--unranked worse` or `--items tea milk`."""
    name, value = _RENAMED.get(option.name, option.name).replace("_", "-"), option.value
    if value is ... or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, dict):
        value = [f"{key}={its}" for key, its in value.items()]
    values = value if isinstance(value, list | tuple) else [value]
    words = [":".join(v) if isinstance(v, list | tuple) else str(v) for v in values] or [""]
    if any(re.match(r"-\D", word) for word in words):  # which would be taken for a flag
        return " ".join(f"--{name}={quoted(word)}" for word in words)
    return " ".join([f"--{name}", *map(quoted, words)])


def quoted(word: str) -> str:
    """A word that a shell passes on as it is. Double quotes, where safe, suit Windows too."""
    if re.fullmatch(r"[\w.=-]+", word):
        return word
    return shlex.quote(word) if re.search(r'["$`\\!]', word) else f'"{word}"'
