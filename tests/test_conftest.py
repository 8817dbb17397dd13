import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.parametrize(("ci", "outcome"), [("true", "1 failed, 1 error"), ("", "2 skipped")])
def test_a_skip_fails_in_ci_and_only_there(tmp_path, ci, outcome):
    shutil.copy(Path(__file__).with_name("conftest.py"), tmp_path)
    (tmp_path / "test_one.py").write_text("import pytest\ndef test(): pytest.skip('absent')")
    (tmp_path / "test_all.py").write_text("import pytest\npytest.importorskip('absent')")
    line = [sys.executable, "-m", "pytest", "--continue-on-collection-errors"]
    done = subprocess.run(line, cwd=tmp_path, env=os.environ | {"CI": ci}, capture_output=True)
    assert outcome in done.stdout.decode()
