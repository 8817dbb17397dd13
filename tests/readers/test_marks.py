"""Simulated cast-vote records with a mark for each candidate and rank."""

import csv
import io

import pytest
from readers.reading import orders, said

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_rankings

NAMES = {"T": "Tea", "C": "Cola - Zero", "M": "Milk", "U": "Unloved", "W": "Write-in"}
WORDS = {1: "First", 2: "Second", 3: "Third"}
CELLS = [(name, rank) for rank in (1, 2, 3) for name in NAMES]
CLEAN = ["T,C,M", "M,T,", "C,,", "C,M,T"] * 3
SPOILED = ["T,CM,C", "M,,T", "T,T,C", "W,C,", ",,"]
READ = ["TCM", "MT", "C", "CMT"] * 3 + ["T", "MT", "TC", "C"]
EXPECTED = [[NAMES[name] for name in ballot] for ballot in READ]


def marks(ballot):
    return [int(name in ballot.split(",")[rank - 1]) for name, rank in CELLS]


def as_text(*rows):
    text = io.StringIO()
    csv.writer(text).writerows(rows)
    return text.getvalue()


def flat(heading, ballots=CLEAN + SPOILED):
    header = [heading.format(name=NAMES[n], rank=r, word=WORDS[r]) for n, r in CELLS]
    return as_text(["BallotID", *header], *([n, *marks(b)] for n, b in enumerate(ballots)))


@pytest.mark.parametrize(
    "heading",
    [
        "{name}({rank})",
        "{name}_{rank}",
        "{name} ({rank})",
        "rank{rank}_{name}",
        "{name} - Rank {rank}",
        "Mayor:{rank}:{name}",
        "{name} Rank {rank} Mayor",
        "{name} - {word} choice",
        "Mayor Choice {rank}: {name}",
        "Choice_2{rank}_1:City, District 4:{rank}:Number of Winners 1:{name}:NON",
    ],
)
def test_marks_follow_the_policy_for_spoiled_ballots(saved, heading):
    data = read_rankings(saved(flat(heading)), unranked="worse")
    assert orders(data) == EXPECTED
    assert (len(data.people), "Unloved" in data.items.values, data.columns) == (17, True, None)
    for note in ("1 ranking at an overvote", "write-in in 1", "skipped ranks in 1", "item in 1"):
        assert note in said(data)
    later = read_again("rankings", saved(flat(heading, ["M,,T"])), data.source.options)
    assert orders(later) == [["Milk", "Tea"]]


def test_contests_under_four_header_rows_are_listed_and_read(saved):
    contests = [f"{name} (Number of positions=1, Number of ranks=3)" for name in ("Mayor", "Clerk")]
    ranked = [f"{NAMES[name]}({rank})" for name, rank in CELLS]
    text = as_text(
        ["Simulated election", "5.17"],
        ["", "", *(name for name in contests for _ in CELLS), *["Measure A (Vote For=1)"] * 2],
        ["", "", *ranked, *ranked, "Yes", "No"],
        ["CvrNumber", "PrecinctPortion", "DEM", "REP"],
    )
    for n, ballot in enumerate(CLEAN + SPOILED, 1):
        clerk = marks("M,C,") if n == 2 else [""] * len(CELLS)
        text += f'="{n}",' + as_text(["Ward 1", *marks(ballot), *clerk, n % 2, 1 - n % 2])
    with pytest.raises(AmbiguousError) as raised:
        read_rankings(saved(text), unranked="worse")
    assert raised.value.answers == tuple(contests)
    mayor = read_rankings(saved(text), unranked="worse", question="mayor")
    assert (orders(mayor), mayor.people.values[0]) == (EXPECTED, 1)
    assert orders(read_rankings(saved(text), unranked="worse", question="clerk")) == [
        ["Milk", "Cola - Zero"]
    ]


def test_a_cell_that_is_no_mark_is_refused(saved):
    with pytest.raises(InputError, match=r"row 2, column 'Tea\(1\)'"):
        read_rankings(saved(flat("{name}({rank})").replace("\n0,1", "\n0,7")), unranked="worse")


def test_marks_under_two_bare_numbers_are_read_only_when_listed(saved):
    path = saved("id,Q_1_1,Q_1_2,Q_2_1,Q_2_2\n1,0,1,1,0\n2,1,0,0,1\n")
    with pytest.raises(InputError, match="a mark for each item and place"):
        read_rankings(path)
    listed = read_rankings(path, columns=["Q_1_1", "Q_1_2", "Q_2_1", "Q_2_2"])
    assert orders(listed) == [["Q_2", "Q_1"], ["Q_1", "Q_2"]]


def test_tick_boxes_beside_a_ranking_are_no_marks(saved):
    header = "id,own_1,own_2,like_1,like_2,Rank [a],Rank [b]\n"
    data = read_rankings(saved(header + "1,1,1,1,0,2,1\n2,1,0,1,1,1,2\n3,0,1,0,1,2,1\n"))
    assert orders(data) == [["b", "a"], ["a", "b"], ["b", "a"]]


def test_a_column_with_many_bad_marks_is_refused_and_not_left_out(saved):
    text = flat("{name}({rank})")
    for ballot in (0, 4, 8):
        text = text.replace(f"\n{ballot},1", f"\n{ballot},2")
    with pytest.raises(InputError, match=r"row 2, column 'Tea\(1\)'"):
        read_rankings(saved(text), unranked="worse")


def test_a_mark_in_a_column_of_overvotes_ends_the_ballot(saved):
    header = "id,a(1),b(1),Overvote(1),a(2),b(2),Overvote(2)\n"
    data = read_rankings(saved(header + "1,0,0,1,1,0,0\n2,0,1,0,1,0,0\n"))
    assert orders(data) == [["b", "a"]]


def test_a_numbered_choice_beside_a_rank_is_the_item(saved):
    header = ",".join(f"Rank {rank} - Choice {item}" for rank in (1, 2) for item in (1, 2, 3))
    data = read_rankings(saved(f"id,{header}\n1,0,0,1,1,0,0\n"), unranked="worse")
    assert orders(data) == [["Choice 3", "Choice 1"]]


def test_places_that_are_mostly_or_all_empty_are_no_marks(saved):
    header = "id,East Rank 1,East Rank 2,West Rank 1,West Rank 2,Hill Rank 1,Hill Rank 2\n"
    with pytest.raises(AmbiguousError) as raised:
        read_rankings(saved(header + "1,a,b,,,,\n2,,,c,d,,\n3,,,,,e,f\n"))
    assert raised.value.answers == ("East Rank", "West Rank", "Hill Rank")
    assert orders(read_rankings(saved(header + "1,a,b,,,,\n2,b,a,,,,\n"))) == [[*"ab"], [*"ba"]]


def test_flags_of_spoiled_places_are_no_second_ranking(saved):
    flags = ",".join(f"rank{n}_{flag}" for flag in ("writein", "overvote") for n in (1, 2))
    data = read_rankings(saved(f"id,rank1,rank2,{flags}\n1,a,b,0,0,0,0\n2,b,a,0,1,0,0\n"))
    assert data.to_frame()["item"].to_list() == [*"abba"]


def test_a_candidate_is_the_same_in_any_case(saved):
    data = read_rankings(saved("id,Tea(1),Ale(1),TEA(2),ale(2)\n1,1,0,0,1\n2,0,1,1,0\n"))
    assert data.to_frame()["item"].to_list() == ["Tea", "Ale", "Ale", "Tea"]


@pytest.mark.parametrize(
    "heading",
    ["{nth} {name}", "{name} - {nth}", "{nth} Choice - {name}", "{name} {nth} choice"],
)
def test_an_ordinal_in_a_name_is_no_place(saved, heading):
    names = NAMES | {"T": "21st Amendment", "M": "2nd-Best Milk"}
    header = [heading.format(name=names[n], nth=["1st", "2nd", "3rd"][r - 1]) for n, r in CELLS]
    data = read_rankings(saved(as_text(header, *map(marks, CLEAN))), unranked="worse")
    assert orders(data) == [[names[name] for name in ballot] for ballot in READ[: len(CLEAN)]]
