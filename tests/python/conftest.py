import subprocess
import sys
from pathlib import Path

import pytest

SCRIPTS = Path(__file__).parents[2] / "scripts"


@pytest.fixture(scope="session")
def run_report():
    """Runs scripts/report.py as a user does."""

    def run(*arguments):
        command = [sys.executable, SCRIPTS / "report.py", *arguments]
        return subprocess.run(command, capture_output=True, text=True, timeout=300)

    return run
