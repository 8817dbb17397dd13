import io
import json

import pytest
from readers.reading import LAYOUTS

from tastemix.cli.check import check
from tastemix.cli.reading import AnyFlags, read
from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import arguments


class Terminal(io.StringIO):
    def isatty(self):
        return True


def test_flags_mirror_the_arguments():
    everything = arguments("rankings") | arguments("choices") | arguments("purchases")
    assert vars(AnyFlags()).keys() == everything - {"answered"}
    with pytest.raises(InputError, match="unranked= does not apply to purchases"):
        read("purchases", "log.csv", AnyFlags(unranked="worse").options())


def test_a_question_is_asked_only_on_a_terminal(saved, monkeypatch):
    path = saved("id,a,b,c\n1,1,2,\n2,2,1,3\n")
    with pytest.raises(AmbiguousError):
        read("rankings", path, {})
    monkeypatch.setattr("sys.stdin", Terminal("what\n2\n"))
    monkeypatch.setattr("sys.stderr", Terminal())
    assert read("rankings", path, {}).unranked == "unseen"


def test_no_weight_is_an_answer_but_an_empty_line_is_not(saved, monkeypatch):
    monkeypatch.setattr("sys.stderr", Terminal())
    for typed, weights in (("\n1\n", [70, 82]), ("2\n", [1, 1])):
        monkeypatch.setattr("sys.stdin", Terminal(typed))
        data = read("rankings", saved("id,a,b,weight\n1,1,2,70\n2,2,1,82\n"), {})
        assert data.weight.tolist() == weights


def test_check_shows_answers_in_words_and_what_was_dropped(capsys):
    check(LAYOUTS / "spoiled/ballots.csv", reading=AnyFlags(unranked="worse"))
    shown = capsys.readouterr().out
    assert "Person 2 ranks Cola Classic > Lemon, Lime" in shown
    assert "Ended 1 ranking at an overvote." in shown


@pytest.mark.parametrize(
    ("text", "kind", "example"),
    [
        ("customer,sku\n1,a\n1,a", "purchases", "Person 1 bought a x 2"),
        ("customer,x,y\n1,0,7\n2,30,4", "purchases", "Person 1 bought y x 7"),
        ("customer,product,place\n1,a,Leeds\n1,a,York", "purchases", "Person 1 bought a x 2"),
        ("customer,product,place,qty\n1,a,7,1", "purchases", "Person 1 bought a x 1"),
        ("judge,winner,loser\n1,b,a", "choices", "Person 1 picks b from a; b"),
        ("id,a,b\n1,2,1", "rankings", "Person 1 ranks b > a"),
    ],
)
def test_check_guesses_the_kind(saved, capsys, text, kind, example):
    check(saved(text), json=True)
    facts = json.loads(capsys.readouterr().out)
    assert (facts["kind"], facts["examples"][0]) == (kind, example)
