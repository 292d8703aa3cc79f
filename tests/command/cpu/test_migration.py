import io
import subprocess

import pandas as pd

from stallmap.runs.migration import ADDED_COLUMNS, migrate


def test_the_migration_answers_as_the_command_does_for_every_set_of_verdicts(build):
    printed = subprocess.check_output([build / "tests" / "print_blocking_rules"], text=True)
    expected = pd.read_csv(io.StringIO(printed), keep_default_na=False).assign(status="ok")
    assert len(expected) == 512
    migrated = migrate(expected.drop(columns=list(ADDED_COLUMNS)))
    for name in ADDED_COLUMNS:
        assert list(migrated[name]) == list(expected[name])
