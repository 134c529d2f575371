import sys

import pytest

from tests.helpers import shell


def test_a_process_that_has_imported_triton_ends_quietly():
    pytest.importorskip("triton")
    script = "from emb3dm.imports import kept_for_good\nwith kept_for_good(): import triton"
    assert shell(sys.executable, "-c", script) == ""
