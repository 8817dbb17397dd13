"""Time xlogit or jaxlogit on a long file of choices, with every coefficient normal.

    python mixed_logit.py xlogit|jaxlogit FILE DRAWS

It needs the peer and pandas, and not tastemix. It prints the seconds and the log-likelihood.
"""

import sys
import time

import pandas as pd

peer, path, draws = sys.argv[1], sys.argv[2], int(sys.argv[3])
rows = pd.read_csv(path)
terms = list(rows.columns.drop(["person", "task", "item", "chosen"]))
situation = rows.groupby(["person", "task"]).ngroup()
given = rows[terms], rows["chosen"], terms, rows["item"], situation, dict.fromkeys(terms, "n")
options = {"panels": rows["person"], "n_draws": draws, "skip_std_errs": True}

if peer == "xlogit":  # it has no correlations, so its model is the smaller one
    from xlogit import MixedLogit

    began, model = time.perf_counter(), MixedLogit()
    model.fit(*given, **options, verbose=0)
else:
    from jaxlogit.mixed_logit import ConfigData, MixedLogit

    began, model = time.perf_counter(), MixedLogit()
    model.fit(*given, ConfigData(**options, include_correlations=True), verbose=0)
print(time.perf_counter() - began, float(model.loglikelihood))
