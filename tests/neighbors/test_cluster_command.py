import polars as pl
import pytest

import tastemix as tm
from tastemix.cli.cluster import cluster
from tastemix.cli.output import Output
from tastemix.cli.reading import RankingsFlags


def test_writes_the_raw_partition_and_never_over_its_input(tmp_path):
    data = tm.uniform_geometric(300, 3, 1.3).simulate(150, length=10)
    file, out, flags = tmp_path / "top.csv", tmp_path / "out.csv", RankingsFlags(unranked="worse")
    data.to_frame().write_csv(file)
    cluster(file, affinity=0.25, output=Output(output=out), reading=flags)
    assert pl.read_csv(out).sort("person").equals(tm.common_neighbors(data, affinity=0.25))
    with pytest.raises(tm.InputError, match="would replace"):
        cluster(file, output=Output(output=file), reading=flags)
