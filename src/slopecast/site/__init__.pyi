from ._demo import write_demo as write_demo
from ._files import read_files as read_files
from ._history import site_history as site_history
from ._instruments import roles_line as roles_line
from ._models import make_model as make_model, n_jobs as n_jobs
from ._prepare import PreparedSite as PreparedSite, prepare_site as prepare_site
from ._replay import replay_site as replay_site
from ._run import (
    as_last_run as as_last_run,
    notify_variables as notify_variables,
    run_site as run_site,
)
from ._sensors import choose as choose
from ._settings import (
    ALERTS as ALERTS,
    FORECASTING as FORECASTING,
    OPTIONS as OPTIONS,
    PAPER as PAPER,
    READING as READING,
    REPLAYING as REPLAYING,
    RUNNING as RUNNING,
    SENSORS as SENSORS,
    Settings as Settings,
    flag_of as flag_of,
)
from ._site_file import read_site_file as read_site_file, salvage_site_file as salvage_site_file
from ._template import site_template as site_template
from ._thresholds import site_thresholds as site_thresholds
from ._values import FLAG as FLAG
