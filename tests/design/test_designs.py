from itertools import combinations

import numpy as np
import polars as pl
import pytest
from scipy.sparse.csgraph import connected_components

import tastemix as tm

LAPTOPS = {"brand": ["A", "B", "C"], "memory": [8, 16], "price": [600, 800, 1000, 1200]}


def sets_of(design):
    frame = design.to_frame()
    return frame.to_numpy()[:, 2:].reshape(frame["Version"].max(), frame["Set"].max(), -1) - 1


def concepts_of(frame):
    shape = [frame[name].max() for name in ("Version", "Task", "Concept")]
    return frame.to_numpy()[:, 3:].reshape(*shape, -1) - 1


def meetings(sets, items):
    shown = np.eye(items)[sets].sum(axis=-2).reshape(-1, items)
    return shown.T @ shown


def test_a_block_design_is_found_where_there_is_one():
    for sets in sets_of(tm.design_maxdiff(13, offered=4, tasks=13, versions=4)):
        assert (meetings(sets, 13) == 1 + 3 * np.eye(13)).all()
        assert (np.arange(13) == np.sort(sets, axis=0).T).all()


def test_versions_make_up_for_each_other():
    design = sets_of(tm.design_maxdiff(17, tasks=9, versions=60))
    for sets in design:
        assert np.ptp(np.bincount(sets.ravel())) == 1
    met = meetings(design, 17)
    assert np.ptp(np.diag(met)) <= 1
    assert np.ptp(met[np.triu_indices(17, 1)]) <= 6
    assert np.ptp(np.eye(17)[design].sum(axis=(0, 1))) <= 3
    assert len({sets.tobytes() for sets in design}) == 60


@pytest.mark.parametrize(("items", "offered", "tasks"), [(21, 5, 5), (30, 2, 29), (25, 3, 13)])
def test_the_shortest_versions_are_connected_and_keep_prohibitions(items, offered, tasks):
    rules = [(1, other) for other in range(2, 8)]
    design = tm.design_maxdiff(items, offered=offered, tasks=tasks, versions=6, prohibited=rules)
    for sets in sets_of(design):
        met = meetings(sets, items)
        assert connected_components(met)[0] == 1
        assert not met[0, 1:7].any()
        assert np.trace(met) == sets.size


def test_counts_give_way_to_prohibitions():
    rules = [*combinations("ab", 2), *combinations("uvwxyz", 2)]
    design = tm.design_maxdiff(list("abuvwxyz"), offered=2, versions=2, prohibited=rules)
    assert design.precision()["shown"].to_list() == [6, 6, 2, 2, 2, 2, 2, 2]


def test_sparse_versions_are_linked_overall():
    design = tm.design_maxdiff(30, tasks=6, versions=10, sparse=True)
    assert design.d_error(1) == np.inf > design.d_error()
    assert "10 versions cannot" in design.summary()


@pytest.mark.parametrize("overlap", [0, 0.2, 1])
def test_levels_are_balanced_and_overlap_as_asked(overlap):
    design = tm.design_conjoint(LAPTOPS, concepts=3, tasks=11, versions=20, overlap=overlap)
    codes = concepts_of(design.to_frame())
    for a, size in enumerate((3, 2, 4)):
        counts = np.eye(size)[codes[..., a]].sum(axis=(1, 2))
        assert max(np.ptp(counts, axis=1).max(), np.ptp(counts.sum(axis=0))) <= 1
    same = np.array([codes[:, :, i] == codes[:, :, j] for i, j in combinations(range(3), 2)])
    assert not same.all(axis=3).any()
    expected = [overlap, 1 + overlap / 2, overlap * 3 / 4]
    assert same.sum(axis=0).mean(axis=(0, 1)) == pytest.approx(expected, abs=0.01)


def test_every_way_of_naming_a_prohibited_pair_is_kept():
    rules = [
        {"brand": "A", "price": [600, 800]},
        ("B", "memory=16"),
        (("brand", 3), ("price", 1200)),
    ]
    design = tm.design_conjoint(LAPTOPS, versions=10, prohibited=rules)
    brand, memory, price = concepts_of(design.to_frame()).reshape(-1, 3).T
    assert set(zip(brand, price, strict=True)) == set(np.ndindex(3, 4)) - {(0, 0), (0, 1), (2, 3)}
    assert set(memory[brand == 1]) == {0}
    assert max(design.d_error(version) for version in range(1, 11)) < 1.1 * design.d_error()


def test_a_long_list_is_shown_evenly():
    for sets in sets_of(tm.design_maxdiff(200, versions=6)):
        assert (np.bincount(sets.ravel()) == 3).all()


def test_a_task_may_hold_every_permitted_concept():
    rules = [{"a": 1, "b": 1}]
    design = tm.design_conjoint({"a": 3, "b": 2, "c": 2}, concepts=10, versions=2, prohibited=rules)
    for task in np.concatenate(concepts_of(design.to_frame())):
        assert set(map(tuple, task)) == set(np.ndindex(3, 2, 2)) - {(0, 0, 0), (0, 0, 1)}


def test_balance_never_confounds():
    rules = [{"a": 1, "b": 1}]
    design = tm.design_conjoint({"a": 2, "b": 2}, concepts=2, versions=1, prohibited=rules)
    assert design.d_error() < 1.1 / np.sqrt(48)  # the best shows each of the 3 pairs 4 times


def test_cruise_is_laid_out_as_lighthouse_does_and_each_version_is_better(public):
    levels, real = public / "choices/cruise-levels.csv", public / "choices/cruise-design.csv"
    design, real = tm.design_conjoint(levels, tasks=15, versions=8), pl.read_csv(real)
    ours = design.to_frame()
    assert ours.schema == real.schema
    assert ours[:, :3].equals(real[: len(ours), :3])
    assert design.labels().equals(pl.read_csv(levels))

    def d_errors(frame):
        sizes, codes = (6, 6, 5, 3, 2, 5), concepts_of(frame)
        effects = [np.vstack([np.eye(size - 1), -np.ones(size - 1)]) for size in sizes]
        x = np.concatenate([rows[codes[..., a]] for a, rows in enumerate(effects)], axis=3)
        x -= x.mean(axis=2, keepdims=True)
        return np.linalg.det(np.einsum("vtci,vtcj->vij", x, x) / 4) ** (-1 / 21)

    assert d_errors(ours) == pytest.approx([design.d_error(version) for version in range(1, 9)])
    assert d_errors(ours).max() < d_errors(real).min()


def test_maxdiff_answers_come_back_through_the_reader_as_precise_as_promised(tmp_path):
    rng, labels, people = np.random.default_rng(0), [f"item, {n}" for n in range(12)], 200
    design, truth = tm.design_maxdiff(labels, offered=4, versions=7), np.linspace(-1.5, 1.5, 12)
    design.save(tmp_path / "design.csv", labels=tmp_path / "items.csv")
    promised = design.precision(people, utilities=truth)["std_error"].to_numpy()
    version, errors = np.arange(people) % 7, []
    utility = truth[sets_of(design)[version]]
    for _ in range(12):
        best = (utility + rng.gumbel(size=utility.shape)).argmax(axis=2)
        rest = np.where(np.arange(4) == best[..., None], -np.inf, -utility)
        worst = (rest + rng.gumbel(size=utility.shape)).argmax(axis=2)
        answers = {"sys_RespNum": np.arange(people) + 1, "sys_MaxDiffVersion_MD": version + 1}
        for task in range(9):
            answers |= {
                f"MD_{task + 1}_b": best[:, task] + 1,
                f"MD_{task + 1}_w": worst[:, task] + 1,
            }
        data = tm.read_choices(
            pl.DataFrame(answers), design=tmp_path / "design.csv", items=tmp_path / "items.csv"
        )
        weights = dict(tm.fit(data, 1, model="mixture").tastes().select("item", "weight").rows())
        found = np.log([weights[label] for label in labels])
        errors.append((found - found.mean() - truth) / promised)
    assert np.sqrt(np.mean(np.square(errors))) == pytest.approx(1, abs=0.18)  # 3 sd of 132 errors


def test_conjoint_standard_errors_with_none_are_those_of_a_fit():
    rng, people, truth = np.random.default_rng(0), 3000, np.array([0.9, -0.9, -0.5, 0.5, 0.2, -0.2])
    attributes = {"a": 2, "b": 2, "c": 2}
    shape = {"concepts": 3, "tasks": 6, "versions": 5}
    codes = concepts_of(tm.design_conjoint(attributes, **shape).to_frame())[np.arange(people) % 5]
    x = np.pad(1 - 2 * codes, [(0, 0), (0, 0), (0, 1), (0, 0)])
    utility = x @ truth[::2] + [0, 0, 0, 1]
    pick = (utility + rng.gumbel(size=utility.shape)).argmax(axis=2)
    person, task, item = np.indices(utility.shape).reshape(3, -1)
    columns = {"person": person, "task": task, "item": np.array(["x", "y", "z", "none"])[item]}
    columns |= dict(zip("abc", x.reshape(-1, 3).T, strict=True))
    frame = pl.DataFrame(columns | {"chosen": item == pick[person, task]})
    data = tm.read_choices(frame, attributes=list("abc"), none="none")
    fitted = dict(tm.fit(data, 1, model="mixture").coefficients()["term", "std_error"].rows())
    design = tm.design_conjoint(attributes, **shape, none=(pick == 3).mean())
    promised = design.precision(people, utilities=truth)["std_error"][::2].to_list()
    assert promised == pytest.approx([fitted[name] for name in "abc"], rel=0.05)


def test_the_seed_decides():
    frames = [tm.design_conjoint(LAPTOPS, versions=2, seed=s).to_frame() for s in (0, 0, 1)]
    assert frames[0].equals(frames[1])
    assert not frames[0].equals(frames[2])


def test_tables_keep_their_own_numbers_and_text(tmp_path):
    (path := tmp_path / "levels.csv").write_text(
        "Attribute,Level,Label\nsize,2,1.50\n,1,007\nextra,1,None\n,2,NA\n"
    )
    labels = tm.design_conjoint(path, versions=1).labels()["label"]
    assert labels.to_list() == ["007", "1.50", "None", "NA"]
    path.write_text("Item,Label\n3,c\n1,a\n2,b\n")
    assert tm.design_maxdiff(path, versions=1).labels()["label"].to_list() == ["a", "b", "c"]
    path.write_text("tea\ncoffee\nmilk\njuice\n")
    with pytest.raises(tm.InputError, match="headed label"):
        tm.design_maxdiff(path)


@pytest.mark.parametrize(
    ("items", "options", "message"),
    [
        (20, {"tasks": 4}, "tasks=5 or more, or sparse=True"),
        (20, {"tasks": 2, "versions": 1, "sparse": True}, "cannot estimate"),
        (6, {"prohibited": [(1, n) for n in range(3, 7)]}, "no set of 3 with '1'"),
        (
            6,
            {"prohibited": [(m, n) for m in (1, 2, 3) for n in (4, 5, 6)]},
            "'4', '5' and '6' from",
        ),
        (6, {"prohibited": [(1, 7)]}, "names '7'"),
        (6, {"prohibited": ("ab", "cd")}, "list of pairs"),
        (6, {"offered": 7}, "from 2 to 6"),
        (["a", "b", "a"], {}, "'a' twice"),
        (10**9, {}, "up to 500"),
    ],
)
def test_impossible_maxdiffs_are_refused_by_name(items, options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.design_maxdiff(items, **options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prohibited": [{"brand": "A", "memory": [8, 16]}]}, "no concept with 'brand=A'"),
        ({"prohibited": [{"brand": list("ABC"), "memory": [8, 16]}]}, "of 'brand' and 'memory'"),
        ({"prohibited": [("A", 8), ("B", 16), ("C", 16)]}, "confound 'brand=A' and 'memory="),
        ({"prohibited": [("A", "B")]}, "two different attributes"),
        ({"prohibited": [("A", "price=1")]}, "not among 'price=600'"),
        ({"concepts": 25}, "Only 24 different concepts"),
        ({"concepts": 2, "tasks": 2, "versions": 1}, "cannot estimate"),
        ({"none": 20}, "none= must be from 0"),
    ],
)
def test_impossible_conjoints_are_refused_by_name(options, message):
    with pytest.raises(tm.InputError, match=message):
        tm.design_conjoint(LAPTOPS, **options)
