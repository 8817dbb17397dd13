"""A simulated export of Dominion's cast-vote records."""

import json
import shutil

import pytest
from readers.reading import orders, said

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_again, read_rankings

ASH, ELM, OAK, UNNAMED, FIR, YEW = range(1, 7)
EXPECTED = [["Ash", "Elm"], ["Oak"], ["Elm"], ["Elm", "Ash"]]


def form(marks, contest=1, portion=1, current=True):
    if isinstance(marks, list):
        marks = [{"CandidateId": abs(c), "Rank": r, "IsAmbiguous": c < 0} for r, c in marks]
    cards = [{"Contests": [{"Id": contest, "Marks": marks}]}]
    return {"PrecinctPortionId": portion, "IsCurrent": current, "Cards": cards}


def listing(*rows, fields=()):
    return {"List": [dict(zip(("Id", "Description", *fields), row, strict=True)) for row in rows]}


@pytest.fixture
def export(tmp_path):
    early = form([(1, UNNAMED), (2, ELM), (3, ASH), (3, ASH)], portion=2)
    forms = [
        {"Original": form([(2, ELM), (1, ASH), (1, -OAK)])},
        {"Original": form([(1, ASH)], current=False), "Modified": form([(1, OAK)], portion=2)},
        {"Original": form([(1, ELM), (2, ASH), (2, OAK)])},
        {"Original": early.pop("Cards")[0] | early},
        {"Original": form([(1, YEW), (2, FIR)], contest=2)},
        {"Original": form("*** REDACTED ***")},
    ]
    sessions = [{"TabulatorId": 3, "BatchId": 1, "RecordId": n} | f for n, f in enumerate(forms)]
    names = ["Ash", "Elm", "Oak", "Other", "Fir", "Yew"]
    files = {
        "CvrExport_0": {"Sessions": sessions[2:]},
        "CvrExport_1": {"Sessions": sessions[:2]},
        "ContestManifest": listing(
            (1, "Mayor", 3), (2, "Clerk", 2), (3, "Measure A", 0), fields=["NumOfRanks"]
        ),
        "CandidateManifest": listing(
            *(
                (n, name, 1 + (n >= FIR), "WriteIn" if n == UNNAMED else "Regular")
                for n, name in enumerate(names, 1)
            ),
            fields=["ContestId", "Type"],
        ),
        "PrecinctPortionManifest": listing(
            (1, "Hill A", 7), (2, "Dale B", 8), fields=["PrecinctId"]
        ),
        "PrecinctManifest": listing((7, "Hill"), (8, "Dale")),
    }
    (folder := tmp_path / "export").mkdir()
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content))
    return folder


@pytest.mark.parametrize("packed", [False, True])
def test_a_folder_or_a_zip_gives_the_current_marks_with_their_precincts(export, packed):
    source = shutil.make_archive(export, "zip", export.parent, export.name) if packed else export
    with pytest.raises(AmbiguousError) as asked:
        read_rankings(source)
    assert asked.value.answers == ("Mayor", "Clerk")
    data = read_rankings(source, question="mayor")
    assert (orders(data), data.unranked, data.people.values[0]) == (EXPECTED, "worse", "3-1-0")
    assert data.columns["precinct"].to_list() == ["Hill", "Dale", "Hill", "Dale"]
    assert "1 ballot whose marks are redacted" in said(data)
    assert orders(read_again("rankings", source, data.source.options)) == EXPECTED
    assert orders(read_rankings(source, question="Clerk")) == [["Yew", "Fir"]]
    tied = read_rankings(source, question="Mayor", overvote="tie")
    assert orders(tied)[2] == ["Elm", {"Ash", "Oak"}]


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("CandidateManifest", None, "no CandidateManifest.json beside"),
        ("CvrExport_1", '{"Sessions": [', "CvrExport_1.json cannot be read"),
        ("CvrExport_1", "{}", "lacks 'Sessions'"),
        ("CvrExport_1", json.dumps({"Sessions": [{"Original": form([(1, 9)])}]}), "candidate 9"),
    ],
)
def test_damage_names_the_file(export, name, text, message):
    path = export / f"{name}.json"
    path.write_text(text) if text else path.unlink()
    with pytest.raises(InputError, match=message):
        read_rankings(export, question="Mayor")


def test_the_public_export(public):
    data = read_rankings(public / "ballots/dominion-wyoming")
    assert (len(data.people), len(data.items), data.unranked) == (1_000, 9, "worse")
    assert data.columns["precinct"].str.ends_with("County").all()
