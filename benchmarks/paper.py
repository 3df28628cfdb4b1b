"""The paper's comparison on a simulated slope and at Cleveland Corral, as a Markdown table."""

import argparse

import pandas as pd
from records import DATA

from slopecast.datasets import simulate_slope
from slopecast.studies import reproduce_paper

TARGET = "displacement_mm"


def cells(scores: pd.DataFrame) -> pd.Series:
    """Write each mean RMSE with its spread between seeds, if there is any."""
    spread = scores["rmse_sd_seeds"].map(lambda sd: f" ± {sd:.2f}" if round(sd, 2) else "")
    return scores["rmse"].map("{:.2f}".format) + spread


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3, help="at least 2")
    parser.add_argument("--jobs", type=int, default=-1)
    given = parser.parse_args()
    options = {"n_seeds": given.seeds, "n_jobs": given.jobs}
    results = reproduce_paper(simulate_slope(), TARGET, **options)
    columns = {"Simulated slope": cells(results.tables["total"])}
    if DATA.is_dir():
        corral = pd.concat(
            pd.read_csv(DATA / "tasks" / f"corral_{name}_weekly.csv").assign(station=name)
            for name in ("middle", "toe")
        )
        results = reproduce_paper(corral, TARGET, triggers="rain_mm", train_on="middle", **options)
        errors = cells(results.tables["stations"])
        columns |= {"Corral middle": errors["middle"], "Corral toe, second station": errors["toe"]}
    table = pd.DataFrame(columns).loc[columns["Simulated slope"].index]
    rows = [["Model", *table], ["---"] * (len(columns) + 1), *table.itertuples()]
    print("\n".join(f"| {' | '.join(row)} |" for row in rows))
