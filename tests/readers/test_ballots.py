"""Simulated cast-vote records in tables: overvotes, contests, and several files of one election."""

import numpy as np
import pandas as pd
import polars as pl
import pytest
from readers.reading import orders, said

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_rankings

HEADER = "Precinct,Rank 1,Rank 2,Rank 3\n"


def naive(ballot, overvote):
    """The policy, a place at a time. A place is a set of marks."""
    order, seen = [], {"Write-in"}
    for marks in ballot:
        if len(marks) > 1 and overvote == "stop":
            break
        if (len(marks) == 1 or overvote == "tie") and (new := marks - seen):
            order.append(new if len(new) > 1 else min(new))
            seen |= new
    return order


@pytest.mark.parametrize("overvote", ["stop", "skip", "tie"])
@pytest.mark.parametrize("sign", ["\n", "|", " / ", "=", None], ids=repr)
def test_the_policy_agrees_with_a_naive_one(sign, overvote):
    random, names = np.random.default_rng(0), ["Ash", "Elm, Jr.", "Oak", "Yew", "Write-in"]
    sizes = random.choice([0, 1, 2, 3], (200, 4), p=[0.2, 0.65, 0.1, 0.05])
    ballots = [[{*random.choice(names, n, replace=False).tolist()} for n in row] for row in sizes]
    frame = {"Precinct": ["Hill"] * len(ballots)}
    for at in range(4):
        if sign:
            frame[f"Rank {at + 1}"] = [sign.join(sorted(b[at])) or "undervote" for b in ballots]
        else:
            frame |= {f"{name}({at + 1})": [int(name in b[at]) for b in ballots] for name in names}
    options = {} if overvote == "stop" else {"overvote": overvote}
    data = read_rankings(pl.DataFrame(frame), **options)
    assert orders(data) == [order for b in ballots if (order := naive(b, overvote))]
    assert data.source.options.get("overvote", "stop") == overvote


def test_an_overvote_that_names_nobody_cannot_be_a_tie(saved):
    path = saved(HEADER + "1,Ash,overvote,Elm\n")
    assert orders(read_rankings(path, overvote="tie")) == [["Ash"]]
    assert orders(read_rankings(path, overvote="skip")) == [["Ash", "Elm"]]


def test_equal_ranks_are_overvotes_only_on_request(saved):
    for source in (saved("a,b,c,d\n1,2,2,4\n"), [["a", {"b", "c"}, "d"]]):
        assert orders(read_rankings(source)) == [["a", {"b", "c"}, "d"]]
        assert orders(read_rankings(source, overvote="skip", unranked="worse")) == [["a", "d"]]


def test_a_sign_within_a_name_joins_nothing(saved):
    rows = ["Salt,Salt/Lime,Lime", "Lime,Salt,Salt/Lime", "Salt/Lime,Lime,Salt"]
    data = read_rankings(saved("rank1,rank2,rank3\n" + "\n".join(rows)))
    assert orders(data) == [row.split(",") for row in rows]
    tickets = read_rankings(saved(HEADER + "1,Ash/Elm,Oak/Yew,Ash\n"))
    assert orders(tickets) == [["Ash/Elm", "Oak/Yew", "Ash"]]


def test_unranked_candidates_are_worse_only_where_the_file_shows_an_election(saved):
    for text in (HEADER + "1,a,b,\n2,c,,", "rank1,rank2\na,b\nc,UNDERVOTE"):
        data = read_rankings(saved(text))
        assert (data.unranked, data.source.options["unranked"]) == ("worse", "worse")
        assert "count as worse" in said(data)
    for text in ("rank1,rank2\na,b\nc,", "Contest,Precinct,rank1,rank2\n1,1,a,b\n2,1,c,d"):
        with pytest.raises(AmbiguousError, match="unranked"):
            read_rankings(saved(text))


def test_ballots_with_a_row_for_each_mark_follow_the_policy(saved):
    rows = "1,7,1,Ash\n1,7,2,Ash\n1,7,3,Elm\n2,8,1,undervote\n2,8,2,Elm\n2,8,3,overvote"
    data = read_rankings(saved("ballot,precinct,rank,candidate\n" + rows))
    assert (orders(data), data.columns["precinct"].to_list()) == ([["Ash", "Elm"], ["Elm"]], [7, 8])


@pytest.mark.parametrize(
    "heading",
    [
        "DEM Council Member Choice {place} of 3 {n}th Council District (0{place}431{n})",
        "Ward {n} Rank {place}",
        "Ward {n} {place}th Choice",
        "Council: Choice {place} (Ward {n})",
        "Q{n}[{place}]. Put them in order [Rank {place}]",
        "Q{n}_{place}: Choice {place}",
    ],
)
@pytest.mark.parametrize("contests", [[7], [7, 9], [1, 2, 3, 4]])
def test_each_contest_has_an_answer_that_reads_it(heading, contests):
    random = np.random.default_rng(0)
    ballots = {
        n: [[f"{c}{n}" for c in random.permutation([*"abc"])] for _ in range(12)] for n in contests
    }
    frame = pl.DataFrame(
        {
            heading.format(n=n, place=at + 1): [ballot[at] for ballot in ballots[n]]
            for n in contests
            for at in range(3)
        }
    )
    answers = [None]
    if len(contests) > 1:
        with pytest.raises(AmbiguousError) as asked:
            read_rankings(frame)
        answers = asked.value.answers
    for answer, expected in zip(answers, ballots.values(), strict=True):
        data = read_rankings(frame, question=answer)
        assert orders(data) == expected
        assert orders(read_again("rankings", frame, data.source.options)) == expected
        assert orders(read_rankings(frame, **data.source.reading)) == expected


def test_workbooks_with_different_contests_are_one_election(tmp_path):
    def workbook(name, rows, *contests, case=str):
        places = [f"{contest} Choice {n} of 2" for contest in contests for n in (1, 2)]
        headings = [*map(case, ["Cast Vote Record", "Precinct", *places])]
        pl.DataFrame(rows, headings, orient="row").write_excel(tmp_path / f"{name}.xlsx")

    workbook("east", [(1, "E1", "11", "12", "21", "22")], "Mayor", "Clerk")
    workbook("west", [(1, "W1", "12", "undervote"), (2, "W2", "13", "11")], "Mayor", case=str.upper)
    names = {"CandidacyID": [11, 12, 13, 21, 22], "DefaultBallotName": [*"ABCYZ"]}
    pl.DataFrame(names).write_excel(tmp_path / "names.xlsx")
    with pytest.raises(AmbiguousError, match="2 rankings"):
        read_rankings(tmp_path)
    mayor = read_rankings(tmp_path, question="Mayor")
    assert (orders(mayor), len(mayor.people)) == ([[11, 12], [12], [13, 11]], 3)
    assert mayor.catalogue["name"].to_list() == [*"ABC"]
    assert mayor.columns.select("Precinct", "file").row(2) == ("W2", "west.xlsx")
    assert "not in 'west.xlsx'" in said(read_rankings(tmp_path, question="Clerk"))
    (tmp_path / "turnout.csv").write_text("town,voters,share\nEast,1,0.5\n")
    with pytest.raises(InputError, match=r"turnout\.csv .* shares none"):
        read_rankings(tmp_path, question="Mayor")


def test_a_candidate_is_the_same_under_each_files_number(saved):
    data = read_rankings(saved(HEADER + "1,Ash (5931),Elm (5725),\n2,Elm,Ash (5471),\n"))
    assert orders(data) == [["Ash", "Elm"], ["Elm", "Ash"]]


@pytest.mark.parametrize(
    ("name", "people", "items", "precinct"),
    [
        ("clear-ballot-kansas", 50, 10, "PrecinctID"),
        ("minneapolis-2021-ward-2", 9_799, 5, "Precinct"),
        ("rctab-export", 1_000, 9, "Precinct Portion"),
        ("rctab-generic", 26, 4, "precinct_id"),
        ("votekit-profile", 51, 5, None),
    ],
)
def test_public_ballots_need_no_options(public, name, people, items, precinct):
    data = read_rankings(public / f"ballots/{name}.csv")
    assert (len(data.people), len(data.items), data.unranked) == (people, items, "worse")
    assert orders(data)
    assert precinct is None or precinct in data.columns


def test_votekits_own_table_of_sets():
    places = [[{"A"}, {"B", "C"}], [{"B"}, {"~"}]]
    rows = [[*map(frozenset, ballot), count] for ballot, count in zip(places, [3, 2], strict=True)]
    data = read_rankings(pd.DataFrame(rows, columns=["Ranking_1", "Ranking_2", "Weight"]))
    assert (orders(data), data.weight.tolist(), data.copies) == (
        [["A", {"B", "C"}], ["B"]],
        [3, 2],
        True,
    )


@pytest.mark.parametrize("heading", ["votes", "Number of ballots", "N", "Total"])
def test_a_tallys_small_counts_are_no_ranks(saved, heading):
    data = read_rankings(saved(f"A,B,C,{heading}\n1,2,3,2\n2,1,3,1\n3,1,2,3\n3,2,1,2\n"))
    assert (len(data.items), data.weight.tolist(), data.copies) == (3, [2, 1, 3, 2], True)


def test_voters_who_mostly_repeat_one_name_still_rank(saved):
    data = read_rankings(saved(HEADER + "1,a,a,a\n" * 12 + "1,b,a,overvote (b|c)\n"))
    assert orders(data) == [["a"]] * 12 + [["b", "a"]]


@pytest.mark.parametrize("text", ["a,b,c\nb,a,c\nc,a,b", "a > b > c\nb > a > c\nc > a > b"])
def test_a_first_ballot_is_not_lost_as_a_header(saved, text):
    with pytest.raises(AmbiguousError) as asked:
        read_rankings(saved(text))
    assert (asked.value.option, asked.value.answers) == ("header", (False,))
    assert orders(read_rankings(saved(text), header=False)) == [[*"abc"], [*"bac"], [*"cab"]]
