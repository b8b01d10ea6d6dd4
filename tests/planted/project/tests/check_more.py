import numpy as np
import pytest


def test_in_a_file_that_python_files_names():
    assert __name__ == "check_more"


@pytest.mark.slow
def test_left_out_by_a_mark():
    raise RuntimeError


def test_deselected():
    raise RuntimeError


def plus_one(x):
    return x + 1


@pytest.mark.xfail(reason="jit.save drops it")
def test_marked_xfail(parity):
    parity(plus_one, np.ones(2, "float32"))
