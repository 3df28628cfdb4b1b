"""
The recommended Pipeline
========================

All six steps on a simulated slope, and what each component adds to the forecast.
"""

import matplotlib.pyplot as plt

import slopecast as sc
from slopecast.datasets import simulate_slope
from slopecast.inspection import component_forecasts

X, y = sc.make_windows(simulate_slope(260), "displacement_mm", history=64)
train, test = next(sc.ForecastSplit(1, test_size=0.25).split(X))
model = sc.make_recommended_pipeline(random_state=0).fit(X.iloc[train], y.iloc[train])
print(model["select"].grades_)
print(model["search"].best_params_)

dates = X.index.get_level_values("origin")[test]
parts = component_forecasts(model, X.iloc[test]).set_axis(dates)
_, (above, below) = plt.subplots(2, sharex=True, layout="constrained")
above.plot(dates, y.iloc[test], ".", color="black", label="measured")
above.plot(dates, parts.sum(axis=1), label="forecast")
above.set_ylabel("Next week's movement, mm")
above.legend()
below.plot(dates, parts, label=list(parts))
below.set_ylabel("Each component's, mm")
below.legend()
plt.savefig("recommended.png")
