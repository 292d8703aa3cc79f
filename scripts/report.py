#!/usr/bin/env python3
"""Turn stallmap runs, or a saved trace, into one offline page of tables and figures."""

import sys

from stallmap.commands.report import main

if __name__ == "__main__":
    sys.exit(main())
