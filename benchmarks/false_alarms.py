"""Run every limit check up to d = 100,000 on fresh seeds, by default 1 to 10, and count the alarms."""

import sys

import pandas as pd

from gampkit.companion import checks

models = [checks.Model(*model) for model in checks.MODELS]
bayes_models = [checks.Model(*model) for model in checks.BAYES_MODELS]
judged = alarms = 0
for seed in map(int, sys.argv[1:]) if sys.argv[1:] else range(1, 11):
    ladder = checks.Ladder((100_000,), seed=seed)
    tables = [checks.identity_checks(models, seed), checks.bayes_checks(bayes_models, ladder)]
    tables += [checks.design_checks([checks.Model(**model) for model in checks.DESIGN_MODELS], ladder)]
    tables += [
        run(models, ladder) for run in (checks.state_checks, checks.lemma6_checks, checks.theorem_checks)
    ]
    table = pd.concat(tables).dropna(subset="passed")
    failed = table[~table.passed.astype(bool)]
    judged, alarms = judged + len(table), alarms + len(failed)
    print(f"after seed {seed}: {alarms} alarms in {judged} checks", flush=True)
    for row in failed.itertuples():
        print(f"  {row.equation} {row.claim} [{row.model}]: {row.why}", flush=True)
