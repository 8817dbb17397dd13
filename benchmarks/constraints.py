"""What a falling price does to the prediction of held-out tasks, and what it costs in time.

Each person's tasks are dealt into four folds, and each fold is predicted from the other three.
Errors are those of the paired difference, by person. Time is in CPU seconds, as a ratio.
"""

import time

import numpy as np
from timing import public

import tastemix as tm
from tastemix.arrays import group_sums, owners
from tastemix.data import Choices
from tastemix.data.choices import BEST
from tastemix.fitted.predicting import first_picks

FOLDS = 4
MODELS = {"hierarchical": 1, "mixture": 5}


def studies() -> dict[str, tuple[Choices, str]]:
    """Each study, and the name of its price."""
    folder = public("choices")
    answers = folder / "cruise-answers.csv"
    sides = {"design": folder / "cruise-design.csv", "levels": folder / "cruise-levels.csv"}
    bars = tm.read_choices(folder / "chocolate-answers.csv", design=folder / "chocolate-design.csv")
    return {
        "cruise": (tm.read_choices(answers, **sides), "price"),
        "cruise, price as levels": (
            tm.read_choices(answers, **sides, categorical=["price"]),
            "price",
        ),
        "chocolate": (bars, "Price"),
        "camera": (tm.read_choices(folder / "camera.csv"), "price"),
        "Electricity": (tm.read_choices(folder / "electricity.csv"), "pf"),
    }


def held_out(data: Choices, model: str, constraints: dict[str, str]) -> tuple[np.ndarray, float]:
    """(people, 2) sums of the first picks' log loss and hits, and the CPU seconds of fitting."""
    place = np.arange(len(data.tasks)) - data.task_bounds[owners(data.task_bounds)]
    fold = (place % FOLDS)[owners(data.entry_bounds)]
    sums, seconds = np.zeros((len(data.people), 2)), 0.0
    for number in range(FOLDS):
        seen, hidden = data.keep(fold != number), data.keep(fold == number)
        began = time.process_time()
        fit = tm.fit(seen, MODELS[model], model=model, constraints=constraints, threads=1)
        seconds += time.process_time() - began
        chance = first_picks(fit.estimate, hidden, seen)
        picked, top = (
            chance[hidden.pick == BEST],
            np.maximum.reduceat(chance, hidden.entry_bounds[:-1]),
        )
        sums += group_sums(hidden.task_bounds, np.column_stack([-np.log(picked), picked == top]))
    return sums, seconds


def main() -> None:
    """Print a row for each study and model."""
    every = studies()
    print("| study | model | log loss | change (error) | hit rate | change (error) | time |")
    print("| --- " * 7 + "|")
    for model in MODELS:
        data, price = every["Electricity"]
        tm.fit(data, 2, model=model, constraints={price: "decreasing"})  # loads the kernels
        for name, (data, price) in every.items():
            (free, before), (held, after) = (
                held_out(data, model, rules) for rules in ({}, {price: "decreasing"})
            )
            tasks = len(data.tasks)
            (loss, hit), change = free.sum(axis=0) / tasks, (held - free).sum(axis=0) / tasks
            error = (held - free).std(axis=0) * len(free) ** 0.5 / tasks
            print(
                f"| {name} | {model} | {loss:.4f} | {change[0]:+.4f} ({error[0]:.4f}) | {hit:.1%} "
                f"| {100 * change[1]:+.2f} ({100 * error[1]:.2f}) | {after / before:.1f}x |",
                flush=True,
            )


if __name__ == "__main__":
    main()
