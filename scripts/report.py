#!/usr/bin/env python3
"""Turn stallmap runs, or a saved trace, into one offline page of tables and figures."""

import sys

from check_requirements import use_suitable_python
from stallmap.commands.report import main

if __name__ == "__main__":
    use_suitable_python()
    sys.exit(main())
