"""An election, from the command line."""

import polars as pl


def test_the_tables_of_an_election(command, examples, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ward = examples / "ward.csv"
    command(f"fit rankings {ward} --model ballot --segments 2 -o ward.tmx")

    def table(line):
        command(f"{line} -o table.parquet")
        return pl.read_parquet("table.parquet")

    assert len(table(f"study transfers ward.tmx {ward}").drop_nulls("observed")) == 3 * 6 * 6
    assert table("study transfers ward.tmx")["observed"].is_null().all()
    assert table(f"study agreement ward.tmx {ward}")["miss"].abs().max() < 0.005
    assert len(table(f"study blocs ward.tmx {ward} --by precinct")) == 12 * 2
    assert table(f"assign ward.tmx {ward} --columns").columns[-1] == "precinct"
    marks = pl.read_csv(ward).drop("precinct").count().sum_horizontal().item()
    assert len(table(f"simulate ward.tmx --like {ward} --people 3000")) == marks
