"""In the style of Paddle's own files. A name gives the statuses of `ast` and `sot` on PIR."""

import unittest

import numpy as np
import paddle
from decorator_helper import prog_scope
from dygraph_to_static_utils import (
    Dy2StTestBase,
    IrMode,
    ToStaticMode,
    disable_test_case,
    enable_to_static_guard,
    exe_sequential_run_guard,
    static_guard,
    test_ast_only,
    test_cinn_only,
    test_legacy_and_pt,
    test_pir_only,
    test_sot_only,
    to_legacy_ir_test,
    to_pir_test,
)


def tripled(x):
    return x * 3


def test_subject(x):
    return x + 1


class TestBase(Dy2StTestBase):
    function = staticmethod(tripled)

    def compare(self):
        x = paddle.ones([2])
        with enable_to_static_guard(False):
            eager = paddle.jit.to_static(self.function)(x)
        with exe_sequential_run_guard(True):
            np.testing.assert_array_equal(paddle.jit.to_static(self.function)(x), eager)

    @test_pir_only
    def test_pass_pass(self):
        self.compare()

    @test_ast_only
    def test_pass_skipped(self):
        self.compare()

    @test_sot_only
    def test_skipped_pass(self):
        self.compare()


class TestInherited(TestBase):
    @test_legacy_and_pt
    def test_skipped_skipped(self):
        self.compare()

    @test_cinn_only
    def test_skipped_skipped_without_cinn(self):
        self.compare()

    @disable_test_case((ToStaticMode.SOT, IrMode.PIR))
    def test_pass_skipped_in_one_column(self):
        self.compare()

    def test_mismatch_mismatch(self):
        self.assertEqual(paddle.jit.to_static(tripled)(paddle.ones([])).item(), 4)

    def test_mismatch_mismatch_in_a_subtest(self):
        for wanted in (4, 3):
            with self.subTest(wanted):
                self.assertEqual(paddle.jit.to_static(tripled)(paddle.ones([])).item(), wanted)

    def test_pass_in_a_program(self):
        with static_guard():
            self.run_a_program()

    @prog_scope()
    def run_a_program(self):
        (found,) = paddle.static.Executor().run(fetch_list=[tripled(paddle.ones([2]))])
        self.assertEqual(list(found), [3, 3])


def convert_and_expect(value):
    assert paddle.jit.to_static(tripled)(paddle.ones([])).item() == value


class TestParts(Dy2StTestBase):
    @to_legacy_ir_test
    def test_skipped_skipped_as_a_whole(self):
        convert_and_expect(3)

    def test_pass_pass_with_a_part_for_each_ir(self):
        to_legacy_ir_test(convert_and_expect)(3)
        to_pir_test(convert_and_expect)(3)

    def test_mismatch_mismatch_in_the_part_for_this_ir(self):
        to_pir_test(convert_and_expect)(4)

    def test_skipped_skipped_for_the_part_of_another_ir(self):
        to_legacy_ir_test(convert_and_expect)(4)


class TestPlain(unittest.TestCase):
    @test_legacy_and_pt
    def test_mismatch_mismatch_whatever_its_decorator(self):
        convert_and_expect(4)
