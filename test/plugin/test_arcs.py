import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent


@pytest.mark.skipif(sys.version_info < (3, 12), reason="needs sys.monitoring")
def test_random_programs_take_the_branches_that_coverage_sees(tmp_path):
    printed = subprocess.check_output(
        [sys.executable, "-B", "-W", "ignore", HERE / "compare_arcs.py", tmp_path, "100"],
        env={**os.environ, "PYTHONPATH": str(HERE / "../../src/plugin")},
    )
    found = json.loads(printed)
    assert found["branches"] > 5000
    assert found["lines"] == []
    if sys.version_info < (3, 14):
        assert found["wrong branches"] == []
        assert len(found["other arcs"]) < found["arcs"] / 300
    else:
        # Here coverage.py's trace function takes an exception that leaves a `with` for a way out of its line.
        assert [each for each in found["wrong branches"] if each[3] == "extra" or each[2][1] > 0] == []
