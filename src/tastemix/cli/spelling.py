"""Options as the command line spells them."""

import re

from tastemix.messages import Option

_RENAMED = {"line_up": "products"}  # where a flag does not mirror its argument


def as_flag(option: Option) -> str:
    """Spell an option as it is typed: `--weight`, `--unranked worse` or `--items tea milk`."""
    name, value = _RENAMED.get(option.name, option.name).replace("_", "-"), option.value
    if value is ... or isinstance(value, bool):
        return f"--no-{name}" if value is False else f"--{name}"
    if isinstance(value, dict):
        value = [f"{key}={its}" for key, its in value.items()]
    words = map(str, value if isinstance(value, list | tuple) else [value])
    return " ".join(
        [f"--{name}", *(w if re.fullmatch(r"[\w.=-]+", w) else f'"{w}"' for w in words)]
    )
