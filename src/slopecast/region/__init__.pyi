from ._analysis import Region as Region, analyse_region as analyse_region
from ._series_fit import SEASON_YEARS as SEASON_YEARS
from ._site_level import URGENCY as URGENCY, site_level as site_level
from ._tables import by_urgency as by_urgency
