"""What requests and answers hold. The OpenAPI page is made from these."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, GetPydanticSchema
from pydantic_core import core_schema

MOST_N = 1_000
MOST_ENTRIES = 20_000


def _either(problem: str) -> GetPydanticSchema:
    """One plain complaint for a union, in place of one for each of its members."""
    return GetPydanticSchema(
        lambda kind, handler: core_schema.custom_error_schema(
            handler(kind), "wrong_type", custom_error_message=problem
        )
    )


Text = Annotated[str, Field(max_length=10_000)]
Id = Annotated[Text | int, _either("An item id is text or a whole number.")]
_IN_64_BITS = Field(gt=-(2**63), lt=2**63)  # JSON sets no limit on a number, but arrays do
Row = dict[Text, Text | bool | Annotated[int, _IN_64_BITS] | Annotated[float, _IN_64_BITS] | None]
Entry = Annotated[
    Id | Row | list[Id],
    _either(
        "An entry is an item id, a list of tied items, or an object of plain values: text, "
        "true, false, null or numbers of up to 18 digits."
    ),
]


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, allow_inf_nan=False)


class History(Strict):
    history: list[Entry] = Field(
        max_length=MOST_ENTRIES,
        description="One person. Purchases: item ids, or objects with item, time and quantity. "
        "Rankings: item ids, best first, with a list for a tie. Choices: an object for each item "
        "on offer, with task, item, any attributes, and chosen or best and worst.",
    )


class Choosing(Strict):
    n: int = Field(default=10, ge=1, le=MOST_N, description="The most items to list.")
    only: list[Id] | None = Field(default=None, description="The items to choose among.")
    exclude: list[Id] | None = Field(default=None, description="Items never to offer.")
    by: Literal["score", "lift"] = "score"


class Wish(Choosing, History):
    repeats: bool = Field(default=False, description="Also offer what is in the history.")


class Cart(Choosing):
    cart: list[Id] = Field(
        max_length=MOST_ENTRIES, description="The ids in a cart, or the one on a product page."
    )


class Assignment(BaseModel):
    segment: int = Field(description="The likeliest, numbered from 1.")
    membership: list[float] = Field(description="For each segment in order.")
    evidence: int = Field(description="The picks that this rests on.")
    notes: list[str]


class Suggestion(BaseModel):
    rank: int
    item: Any
    score: float
    lift: float
    name: str | None = None
    category: str | None = None


class Recommendation(Suggestion):
    reason: str


class Suggestions(BaseModel):
    items: list[Suggestion]
    notes: list[str] = Field(description="Whatever was left out, such as unknown items.")


class Recommendations(BaseModel):
    items: list[Recommendation]
    notes: list[str] = Field(description="Whatever was left out, such as unknown items.")


class Health(BaseModel):
    status: Literal["ok"] = "ok"
    kind: str
    model: str
    segments: int
    items: int


class Problem(BaseModel):
    field: str
    message: str


class Refusal(BaseModel):
    detail: list[Problem]
