"""Places in a ranking: whether a first choice is made like a fifth, and where the ranking stops."""

from dataclasses import dataclass, replace
from typing import ClassVar, Self

from tastemix.arrays import Floats, Ints

LEADER_STOPS = 3  # a first choice has its own effect on the first stop, the second, and the rest


@dataclass(frozen=True, eq=False)
class Places:
    """This base class has no parameters."""

    name: ClassVar[str]  # in the model file
    estimated: ClassVar[tuple[str, ...]] = ()  # the arrays that have standard errors

    @classmethod
    def shapes(cls, segments: int, items: int, lengths: int) -> dict[str, tuple[int, ...]]:
        """The shape of each array, where rankings come in this many `lengths`."""
        return {}

    def count(self) -> int:
        """The number of free parameters."""
        return 0

    def take(self, segments: Ints) -> Self:
        """These segments, in this order."""
        return self

    def plain(self, first: Floats) -> Floats:
        """One taste for every place, for segments whose first place has these coefficients."""
        return first


class SamePlaces(Places):
    """One taste fills every place, and nothing is said of where a ranking stops."""

    name = "same"


@dataclass(frozen=True, eq=False)
class BallotPlaces(Places):
    """All that follows the first place, which a segment's own coefficients fill.

    A person of segment k whose first choice is i picks j second with a weight of
    exp(later[k, j] + affinities[i, j]), and in any place after that with exp(later[k, j]). Having
    reached `lengths[r]` places, they stop there with log odds stops[k, r] + leader_stops[i, r].
    """

    overall: Floats  # (segments, items): the plain mixture's log weights, which define the segments
    later: Floats  # (segments, items): log weights that sum to 1
    affinities: Floats  # (items, items), whose diagonal is never used
    stops: Floats  # (segments, lengths - 1): everybody stops at the last
    leader_stops: Floats  # (items, at most LEADER_STOPS): the last column serves all later stops
    lengths: Ints  # those that rankings had, in rising order

    name = "ballot"
    estimated = ("overall", "later", "affinities", "stops", "leader_stops")

    @classmethod
    def shapes(cls, segments: int, items: int, lengths: int) -> dict[str, tuple[int, ...]]:
        return {
            "overall": (segments, items),
            "later": (segments, items),
            "affinities": (items, items),
            "stops": (segments, lengths - 1),
            "leader_stops": (items, min(lengths - 1, LEADER_STOPS)),
            "lengths": (lengths,),
        }

    def count(self) -> int:
        """Likelihoods are given each ranking's length, so the overall odds of lengths are free."""
        segments, items = self.later.shape
        orders = segments * (items - 1) + items * (items - 2) if items > 2 else 0
        lengths = (segments - 1) * self.stops.shape[1] + (items - 1) * self.leader_stops.shape[1]
        return orders + lengths

    def take(self, segments: Ints) -> Self:
        overall, later, stops = (a[segments] for a in (self.overall, self.later, self.stops))
        return replace(self, overall=overall, later=later, stops=stops)

    def plain(self, first: Floats) -> Floats:
        return self.overall


PLACES = {places.name: places for places in (SamePlaces, BallotPlaces)}
