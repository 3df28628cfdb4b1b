from ._dependence import (
    grade_scaled as grade_scaled,
    gray_relational_grades as gray_relational_grades,
    information_coefficients as information_coefficients,
    maximal_information_coefficient as maximal_information_coefficient,
)
from ._gaps import (
    bridge_gaps as bridge_gaps,
    neighbour_movement as neighbour_movement,
    project_gaps as project_gaps,
    running_mean as running_mean,
)
from ._smoothing import (
    DRIFT_STEPS as DRIFT_STEPS,
    delay as delay,
    drift as drift,
    linear_store as linear_store,
    recent_mean as recent_mean,
)
from ._vmd import VMDResult as VMDResult, vmd as vmd, vmd_by_vmdpy as vmd_by_vmdpy
