"""Where the real records are. They are not part of this repository."""

import os
from pathlib import Path

DATA = Path(os.environ.get("SLOPECAST_DATA", Path(__file__).resolve().parents[2] / "shared/data"))
