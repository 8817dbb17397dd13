"""Simulated elections in BLT, its comma form, and VoteKit's format."""

import pytest
from readers.reading import orders, said

from tastemix.errors import InputError
from tastemix.readers import read_rankings

BALLOTS = "3 1\n2 1 2 0\n1 2 0\n1 3 2 1 0\n0\n"
BLT = BALLOTS + '"Oak"\n"Elm"\n"Ash"\n"Ward 1"\n'
COMMAS = """3,1,
2,1,2,
1,2,
1,3,2,1,
"Candidate 1","Oak","Green (Gr)",
"Candidate 2","Elm","Independent (Ind)",
"Candidate 3","Ash","Labour, Co-op",
""Ward 1 - Hill, Dale"","""
VOTEKIT = """VoteKit RankProfile
Candidates
(Oak:O),(Elm:E),(Ash:A)
Max Ranking Length
3
Includes Voter Set
False
=,=,=,=,=,=,=,=,=,=
Ranking_1,Ranking_2,Ranking_3,&,Weight,&
{'O'},{'E'},,&,2.0,&
{'E'},{'~'},{'~'},&,1.0,&
{'A'},{'E'},{'O'},&,1.0,&
"""
EXPECTED = [["Oak", "Elm"], ["Oak", "Elm"], ["Elm"], ["Ash", "Elm", "Oak"]]
FORMS = {
    "plain": BLT,
    "windows": "\ufeff" + BLT.replace("\n", "\r\n"),
    "tabs": BLT.replace(" 0", "\t0").replace("3 1", "3\t1"),
    "titled": "Ward 1, 2022\n\n" + BLT,
    "comments": "# a count\n" + BLT.replace("1 2 0\n", "1 2 0 # two\n").replace('k"', 'k" # one'),
    "ballot ids": BLT.replace("\n1 ", "\n(id 7) 1 "),
    "bare names": BALLOTS + "Oak\nElm\nAsh\nWard 1\nCounted on Friday\n\n",
    "names on a line": BALLOTS + '"Oak" "Elm" "Ash" "Ward 1"',
    "numbered names": BALLOTS
    + "".join(
        f"# ALTERNATIVE NAME {n}: {name}\n" for n, name in enumerate(["Oak", "Elm", "Ash"], 1)
    ),
    "parties": BALLOTS + '"Oak" "Green Party"\n"Elm" ""\n"Ash" "Labour"\n"Ward 1"',
    "parties first": BALLOTS + '"Grn" "Oak"\n"Ind" "Elm"\n"Lab" Ash\n"Ward 1"',
    "spreadsheet": BLT.replace("\n", ",,\n").replace('"', '"""'),
    "commas": COMMAS,
    "semicolons": COMMAS.replace(",", ";").replace("Candidate", "CANDIDATE"),
    "padded commas": "Ward 1,,,\n" + COMMAS.replace(",\n", ",,,\n").replace('"Oak"', "Oak"),
    "floats": COMMAS.replace(",2,", ",2.0,").replace("3,1,", "3,1.0,"),
    "commas and zeros": BLT.replace(" ", ","),
    "votekit": VOTEKIT,
    "votekit semicolons": "Saved\n" + VOTEKIT.replace(",", ";").replace(".0", ",0"),
    "votekit 2": VOTEKIT.replace("Profile", "Profile,v2").replace(":", ":str:"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_ballots_with_no_options(saved, form):
    path = saved(FORMS[form])
    data = read_rankings(path)
    assert (orders(data), data.unranked, data.copies) == (EXPECTED, "worse", False)
    assert orders(read_rankings(path, **data.source.reading)) == EXPECTED


def test_parties_are_the_candidates_categories(saved):
    parties = read_rankings(saved(COMMAS)).catalogue["category"].to_list()
    assert parties == ["Labour, Co-op", "Independent (Ind)", "Green (Gr)"]
    data = read_rankings(saved(BALLOTS + 'Oak "Acorn" TREE (Grn)\nElm (Ind)\nAsh (Lab)\nWard'))
    assert data.items.values[2] == 'Oak "Acorn" TREE (Grn)'
    assert data.catalogue["category"].to_list() == ["Lab", "Ind", "Grn"]


def test_withdrawals_ties_skips_repeats_and_blanks(saved):
    text = "4 2\n-2\n2 2 4=1 3 0\n1 0 3 - 1 0\n1 1 1 4 0\n3 0\n1 2 0\n0\nA\nB\nC\nD\n"
    data = read_rankings(saved(text))
    assert orders(data) == [[{"A", "D"}, "C"]] * 2 + [["C", "A"], ["A", "D"]]
    assert (len(data.people), data.items.values.to_list()) == (8, [*"ACD"])
    for note in ("withdrawn: 'B'", "candidate in 3 rankings", "ranks in 1", "4 people with no"):
        assert note in said(data)
    assert orders(read_rankings(saved(text), overvote="skip"))[0] == ["C"]
    assert read_rankings(saved(text), unranked="unseen").unranked == "unseen"


def test_fractions_of_voters_are_weights_and_namesakes_stay_apart(saved):
    data = read_rankings(saved("2 1\n0.5 1 2 0\n2 2 1 0\n0\nAsh\nAsh\n"))
    assert (data.weight.tolist(), orders(data)[0]) == ([0.5, 2], ["Ash (1)", "Ash (2)"])


def test_a_votekit_set_is_a_tie(saved):
    path = saved(VOTEKIT.replace("{'E'},{'~'}", "\"{'O', 'A'}\",{'E'}"))
    assert orders(read_rankings(path))[2] == [{"Ash", "Oak"}, "Elm"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BLT.replace("1 2 0\n1 3", "1 9 0\n1 3"), "line 3: alternative 9 is not declared"),
        (BLT.replace("1 2 0\n1 3", "1 two 0\n1 3"), "line 3: not a ballot"),
        (BLT.replace("0\n1", "0 1"), "line 2: not a ballot"),
        (BLT.replace("2 1 2", "4000000000 1 2"), "limit"),
        (BLT.replace("3 1\n", "3 1\n-7\n"), "withdraws candidate 7"),
        (BALLOTS + '"Oak"\n"Elm"\n', "declares 3 candidates, but names 2"),
        (COMMAS.replace("3,2,1", "3,2,#N/A"), "line 4: not a ballot"),
        (COMMAS[:20], "cut short"),
        (COMMAS.replace('"Candidate 2"', '"Elm"'), "names 2"),
        (VOTEKIT.replace("{'A'}", "{'Z'}"), "line 12"),
        (VOTEKIT.replace("2.0", "-2"), "line 10"),
        (VOTEKIT[:60], "no candidates or rankings"),
    ],
)
def test_damage_is_refused_with_its_place(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_rankings(saved(text))
