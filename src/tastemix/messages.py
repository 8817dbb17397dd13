"""What tastemix says, as data that each front end puts into its own words.

A message is a sequence of text and `Option`s. Python spells an option `unranked="worse"`, the
command line spells it as a flag, and a page shows a control. No other module spells one.
"""

import json
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias


@dataclass(frozen=True)
class Option:
    """An argument that would settle something, with the value to give it if there is just one."""

    name: str
    value: Any = ...


Part: TypeAlias = str | Option
Spelling: TypeAlias = Callable[[Option], str]


def in_python(option: Option) -> str:
    """Spell an option as a keyword argument: `weight=` or `unranked="worse"`."""
    if option.value is ...:
        return f"{option.name}="
    quoted = isinstance(option.value, str)
    value = json.dumps(option.value, ensure_ascii=False) if quoted else repr(option.value)
    return f"{option.name}={value}"


def worded(parts: Iterable[Part], spell: Spelling = in_python) -> str:
    """Join a message's parts."""
    return "".join(spell(part) if isinstance(part, Option) else part for part in parts)


class Notice(str):
    """Something that a user should know, which is not an error.

    As a string it reads as Python shows it: the fact, then the advice.

    Attributes:
        code: What kind of notice it is, such as "weights-scaled". Programs should test this.
        fact: What happened, in words that suit any reader. It names no option and no person.
        advice: What to do about it, as text and options.
        counts: The figures behind it, by name.

    Examples:
        >>> advice = ["To keep them, give ", Option("weight", ""), "."]
        >>> notice = Notice("rows-dropped", "Dropped 2 rows.", advice, rows=2)
        >>> notice.code, notice.counts, notice.option.name
        ('rows-dropped', {'rows': 2}, 'weight')
        >>> print(notice)
        Dropped 2 rows. To keep them, give weight="".
    """

    code: str
    fact: str
    advice: tuple[Part, ...]
    counts: dict[str, float]

    def __new__(
        cls, code: str, fact: str, advice: str | Iterable[Part] = (), /, **counts: float
    ) -> Self:
        parts = (advice,) if isinstance(advice, str) else tuple(advice)
        notice = super().__new__(cls, f"{fact} {worded(parts)}".strip())
        notice.code, notice.fact, notice.advice, notice.counts = code, fact, parts, counts
        return notice

    def __getnewargs__(self) -> tuple[Any, ...]:
        return self.code, self.fact, self.advice

    @property
    def option(self) -> Option | None:
        """The option that settles it, if there is one."""
        return next((part for part in self.advice if isinstance(part, Option)), None)

    def worded(self, spell: Spelling) -> str:
        """The fact and the advice, with options spelled in a front end's own way."""
        return f"{self.fact} {worded(self.advice, spell)}".strip()

    def to_json(self) -> dict[str, Any]:
        """The notice as JSON values."""
        advice = [
            part if isinstance(part, str) else {k: v for k, v in vars(part).items() if v is not ...}
            for part in self.advice
        ]
        counts = {name: float(count) for name, count in self.counts.items()}
        return {"code": self.code, "fact": self.fact, "advice": advice, "counts": counts}

    @classmethod
    def from_json(cls, values: Mapping[str, Any]) -> Self:
        """The inverse of `to_json`."""
        advice = [part if isinstance(part, str) else Option(**part) for part in values["advice"]]
        return cls(values["code"], values["fact"], advice, **values["counts"])
