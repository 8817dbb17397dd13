"""Commands on a new installation, which has to compile, and the same commands again.

With words as its arguments, it runs only the jobs whose names hold one of them.
"""

import sys
import tempfile
from functools import partial
from pathlib import Path

from servers import in_the_app
from timing import command, table, timed

RANKINGS = "fit rankings examples/drinks.csv --unranked worse"
# Each group starts from an empty cache, and its later commands follow the first as a user's would.
GROUPS = [
    {
        "Default fit, rankings": RANKINGS + " -o {0}/m.tmx",
        "then its report": "report {0}/m.tmx examples/drinks.csv -o {0}/r.html",
    },
    {"Default fit, conjoint": "fit choices examples/laptops.csv"},
    {
        "Default fit, purchases, saved": "fit purchases examples/orders.csv -o {0}/m.tmx",
        "then recommend": "recommend {0}/m.tmx examples/orders.csv -o {0}/lists.csv",
        "then its report": "report {0}/m.tmx examples/orders.csv -o {0}/r.html",
    },
    {"Hierarchical fit, rankings": RANKINGS + " --model hierarchical"},
    {"Hierarchical fit, MaxDiff": "fit choices examples/maxdiff.csv --model hierarchical"},
]


def rows():
    for group in GROUPS:
        if any(word in next(iter(group)) for word in sys.argv[1:] or [""]):
            with tempfile.TemporaryDirectory() as folder:
                for name, line in group.items():
                    job = partial(command, line.format(folder), NUMBA_CACHE_DIR=f"{folder}/cache")
                    yield name, timed(job, 1)[0], timed(job, 1)[0]
    if any(word in "app" for word in sys.argv[1:] or [""]):
        with tempfile.TemporaryDirectory() as cache:
            study = partial(in_the_app, Path("examples/laptops.csv"), {}, {}, NUMBA_CACHE_DIR=cache)
            yield "The app's default fit, 8 s after it opens", study(8)["fit"], study(1)["fit"]
    yield "--help", "", timed(partial(command, "--help"))[0]


if __name__ == "__main__":
    command(RANKINGS)  # so that Python's own bytecode is cached, as by an installer
    table(["whole process", "first, s", "again, s"], rows())
