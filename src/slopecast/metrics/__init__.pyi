from ._scorers import get_scorer as get_scorer
from ._scores import (
    adjusted_r2_score as adjusted_r2_score,
    errors_by_pace as errors_by_pace,
    fast_period_error as fast_period_error,
    interval_coverage as interval_coverage,
    interval_score as interval_score,
    interval_width as interval_width,
    mean_absolute_scaled_error as mean_absolute_scaled_error,
    movement_weighted_error as movement_weighted_error,
    skill_score as skill_score,
    symmetric_mean_absolute_percentage_error as symmetric_mean_absolute_percentage_error,
)
