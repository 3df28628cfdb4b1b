"""Run the command as `python -m slopecast`."""

import sys

from slopecast.cli import main

if __name__ == "__main__":
    sys.exit(main())
