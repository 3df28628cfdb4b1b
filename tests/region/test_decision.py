"""The decision table: a case for each row, and for each condition that a row needs."""

from dataclasses import fields

import numpy as np
import pytest

from slopecast.alerts import LEVELS
from slopecast.region._decision import Facts, decide

# What the guards give, what the limits give now and date on date, the flags, and the level.
CASES = """
normal  no_data no_data -                                           normal
no_data no_data no_data -                                           no_data
alarm   no_data no_data -                                           normal
alarm   no_data no_data is_late                                     no_data
alarm   no_data no_data is_in_area                                  normal
normal  normal  normal  is_late                                     no_data
alarm   alarm   warning -                                           warning
alarm   alarm   alarm   is_late                                     alarm
watch   watch   watch   -                                           watch
alarm   warning watch   is_sustained                                watch
alarm   warning normal  has_jumped                                  watch
alarm   warning normal  is_in_area                                  watch
alarm   warning normal  is_in_area,is_sustained                     warning
alarm   warning normal  is_in_area,has_jumped                       warning
alarm   warning normal  has_no_neighbours,is_sustained              warning
watch   watch   no_data -                                           watch
normal  normal  no_data is_in_area,is_sustained,is_late             no_data
warning no_data no_data stays_fast                                  warning
normal  no_data no_data stays_fast,is_fast                          normal
alarm   no_data no_data is_fast                                     watch
watch   no_data no_data is_fast                                     watch
alarm   no_data no_data speeds_up                                   watch
normal  no_data no_data speeds_up                                   watch
alarm   no_data no_data speeds_up,is_in_area                        alarm
alarm   no_data no_data speeds_up,is_in_area,is_steady              warning
alarm   no_data no_data speeds_up,is_in_area,is_steady,stays_fast   alarm
alarm   alarm   alarm   speeds_up,is_in_area,is_steady              alarm
normal  no_data no_data speeds_up,is_in_area                        watch
alarm   no_data no_data speeds_up,has_no_neighbours                 alarm
alarm   no_data no_data is_hinted                                   watch
alarm   no_data no_data is_hinted,is_in_area                        watch
alarm   no_data no_data is_hinted,is_short                          watch
alarm   no_data no_data is_hinted,is_short,is_in_area               alarm
alarm   no_data no_data is_short,is_in_area                         watch
alarm   no_data no_data has_jumped                                  watch
normal  no_data no_data has_jumped,is_short,has_no_neighbours       normal
alarm   no_data no_data has_no_neighbours                           watch
"""


@pytest.mark.parametrize(
    "case", CASES.strip().splitlines(), ids=lambda case: "-".join(case.split())
)
def test_the_level(case):
    *levels, flags, expected = case.split()
    names = [field.name for field in fields(Facts)] + ["is_in_area", "is_steady"]
    assert set(flags.split(",")) <= {*names, "-"}
    given = [np.array([name in flags.split(",")]) for name in names[3:]]
    facts = Facts(*(np.array([LEVELS.index(level)]) for level in levels), *given[:-2])
    assert LEVELS[decide(facts, *given[-2:])[0]] == expected
