import numpy as np
import pytest
from readers.reading import orders, sound

from tastemix.errors import AmbiguousError, InputError
from tastemix.readers import read_rankings

HEADER = """# NUMBER ALTERNATIVES: 4
# NUMBER VOTERS: 3
# ALTERNATIVE NAME 1: Tea
# ALTERNATIVE NAME 2: Milk
# ALTERNATIVE NAME 3: Cola, diet
# ALTERNATIVE NAME 4: Water
"""
OLD = "4\n1,Tea \n2,Milk \n3,Cola, diet \n4,Water \n3,3,2\n2,1,{2,3}\n1,3\n"


@pytest.mark.parametrize("text", [HEADER + "2: 1, {2, 3}\r\n\n1: 3,{}", OLD])
def test_counts_become_people_and_unranked_items_stay(saved, text):
    data = read_rankings(saved(text, "drinks.toi"), unranked="worse")
    assert orders(data) == [["Tea", {"Milk", "Cola, diet"}]] * 2 + [["Cola, diet"]]
    assert (len(data.people), len(data.items)) == (3, 4)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (HEADER + "2: 1,2\n1: 1,{2,1}", "line 8: 'Tea' is ranked twice"),
        (HEADER + "3: 1,{2,3", "line 7: a brace is not closed"),
        (HEADER + "2: 1\n1: 2,9", "line 8: alternative 9 is not declared"),
        (HEADER + "2: 1,2", "line 2: the header declares 3 voters"),
        (HEADER + "4000000000: 1,2", "limit"),
        ("# NUMBER ALTERNATIVES: 4000000000\n1: 1,2", "limit"),
        ("4000000000\n1,Tea", "line 1"),
        (HEADER, "no rankings"),
    ],
)
def test_damage_is_refused_with_its_line(saved, text, message):
    with pytest.raises(InputError, match=message):
        read_rankings(saved(text, "drinks.soi"), unranked="worse")


def test_public_files_agree_across_formats(public):
    new, old = (
        read_rankings(public / "rankings" / name, unranked="worse")
        for name in ("dublin-west.soi", "dublin-west-old-format.soi")
    )
    assert len(new.people) == 29_988
    assert np.bincount(new.item, new.rank).tolist() == np.bincount(old.item, old.rank).tolist()
    assert len(read_rankings(public / "rankings/dublin-west.toc").item) == 9 * 29_988
    assert len(sound(read_rankings(public / "rankings/skating.toc")).items) == 30


def test_only_a_title_that_says_election_settles_the_unranked(saved):
    text = HEADER + "3: 1,2"
    with pytest.raises(AmbiguousError, match="unranked"):
        read_rankings(saved("# TITLE: A selection of drinks\n" + text))
    assert read_rankings(saved("# TITLE: Drinks Election\n" + text)).unranked == "worse"
