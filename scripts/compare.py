#!/usr/bin/env python3
"""List what changed between two stallmap runs, or which hosts of a fleet differ."""

import sys

from check_requirements import use_suitable_python
from stallmap.commands.compare import main

if __name__ == "__main__":
    use_suitable_python()
    sys.exit(main())
