"""Each name gives the status of all the test's cells."""

import logging
import time
import unittest
import warnings
from importlib import import_module

import numpy as np
import paddle
import pytest
from their_library import doubled

import paddlegrid

TRIES = []


def test_pass_with_the_top_conftest_and_rootdir(from_the_top, pytestconfig, cache):
    assert doubled(1) == from_the_top
    assert pytestconfig.rootpath.name == "project"
    assert cache.get("absent", 1) == 1


def test_pass_with_caplog(caplog):
    logging.getLogger("theirs").warning("said")
    assert "said" in caplog.text


def test_error_by_the_projects_warning_filter():
    warnings.warn("old", stacklevel=1)


def test_pass_by_the_projects_exception_to_it():
    warnings.warn("harmless", stacklevel=1)


@pytest.mark.filterwarnings("error:harmless")
def test_error_by_a_warning_mark():
    warnings.warn("harmless", stacklevel=1)


@pytest.mark.modes("ast", "saved")
def test_pass_though_paddle_warns_in_a_comparison(parity):
    parity(paddle.nn.BatchNorm1D(2), np.float32([[1, 2], [3, 5]]))


def test_pass_through_the_plain_function():
    paddlegrid.assert_parity(doubled, np.ones(2, "float32"))


@pytest.mark.parametrize("parity", ["odd"])
def test_pass_with_a_parameter_of_our_fixtures_name(parity):
    assert parity == "odd"


@pytest.mark.xfail(reason="a bug")
def test_skipped_as_an_xfail():
    assert doubled(1) == 3


@pytest.mark.xfail(raises=KeyError)
def test_error_of_another_type_than_the_xfail():
    raise ValueError


@pytest.mark.xfail
def test_pass_as_an_xpass():
    assert doubled(1) == 2


@pytest.mark.xfail(strict=True)
def test_mismatch_as_a_strict_xpass():
    assert doubled(1) == 2


@pytest.mark.gpu
@pytest.mark.xdist_group("one")
def test_mismatch_under_the_projects_own_marks():
    assert doubled(1) == 3


async def test_inconclusive_as_an_async_test():
    assert doubled(1) == 2


def test_inconclusive_for_a_missing_package():
    paddle.jit.to_static(doubled)(paddle.ones([1]))
    import_module("absent_package")


def test_error_for_a_missing_part_of_paddle():
    import_module("paddle.fluid")


def test_inconclusive_for_a_missing_fixture(mocker):
    assert mocker


def test_pass_with_a_skipped_subtest(subtests):
    with subtests.test():
        pytest.skip("only this part")


@pytest.mark.timeout(0.2)
def test_timeout_by_the_projects_plugin():
    time.sleep(60)


@pytest.mark.flaky(reruns=1)
def test_pass_on_the_rerun_that_a_plugin_gives():
    TRIES.append(1)
    assert len(TRIES) == 2


class TestUnittest(unittest.TestCase):
    @unittest.expectedFailure
    def test_skipped_as_an_expected_failure(self):
        self.assertEqual(doubled(1), 3)

    @unittest.expectedFailure
    def test_mismatch_as_an_unexpected_success(self):
        self.assertEqual(doubled(1), 2)

    def test_mismatch_that_quotes_an_error_of_paddles(self):
        self.assertIn("absent", "(at /paddle/phi/unary.cc:12)")
