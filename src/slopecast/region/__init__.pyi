from ._analysis import Region as Region, analyse_region as analyse_region
from ._levels import (
    HELD as HELD,
    NEW as NEW,
    ROSE as ROSE,
    SAME as SAME,
    SILENT as SILENT,
    SILENT_POINTS as SILENT_POINTS,
    URGENCY as URGENCY,
    middle_level as middle_level,
    site_level as site_level,
)
from ._series_fit import SEASON_YEARS as SEASON_YEARS
from ._tables import by_urgency as by_urgency
