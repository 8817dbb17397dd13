"""tastemix cluster."""

from pathlib import Path

import tastemix as tm
from tastemix.cli.output import PRINT, Output
from tastemix.cli.reading import RankingsFlags, read


def cluster(
    file: Path,
    /,
    *,
    overlap: float = 0.5,
    affinity: float = 0.5,
    seed: int = 0,
    output: Output = PRINT,
    reading: RankingsFlags | None = None,
) -> None:
    """List each ranking's cluster under Common Neighbors, strays and all.

    It suits long top lists from a large catalogue. For a model, use fit.

    For example:

      tastemix cluster top10.csv --unranked worse -o clusters.csv
      tastemix cluster top10.csv --unranked worse --affinity 0.25
      tastemix fit rankings top10.csv --unranked worse --method common-neighbors

    Args:
        file: Rankings, in any layout that fit reads.
        overlap: The least part of their items that neighbours share.
        affinity: The least Kendall's tau between neighbours.
        seed: Picks the sample to cluster, where the rankings are too many for one graph.
    """
    how = reading.options() if reading else {}
    output.guard(file, how.get("items"))
    rankings = read("rankings", file, how)
    output.emit(tm.common_neighbors(rankings, overlap=overlap, affinity=affinity, seed=seed))
