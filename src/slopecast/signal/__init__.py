"""Signal processing on plain arrays."""

from slopecast.signal._gray import gray_relational_grades
from slopecast.signal._mic import maximal_information_coefficient
from slopecast.signal._vmd import VMDResult, vmd

__all__ = ["VMDResult", "gray_relational_grades", "maximal_information_coefficient", "vmd"]
