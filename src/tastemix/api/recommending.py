"""Lists of what people will like."""

import numpy as np
import polars as pl

from tastemix.api.core import Core, Readable
from tastemix.arrays import owners
from tastemix.fitted.scoring import place


class Recommending(Core):
    def recommend(self, data: Readable, n: int = 10, repeats: bool = False) -> pl.DataFrame:
        """person, rank, item, score."""
        history = self._conformed(data)
        scores = place(self.estimate, history).membership @ self.estimate.weights
        if not repeats:
            scores[owners(history.person_bounds), history.item] = -1
        top = np.argsort(-scores, axis=1, kind="stable")[:, :n]
        person, rank = np.nonzero(np.take_along_axis(scores, top, axis=1) >= 0)
        item = top[person, rank]
        return pl.DataFrame(
            {
                "person": history.people.take(person),
                "rank": rank + 1,
                "item": history.items.take(item),
                "score": scores[person, item],
            }
        )
