"""Faults for the fuzzer to find. A `sitecustomize` plants one in every Python of a run."""

import paddle
from paddle.jit import dy2static, not_to_static

matmul, if_else = paddle.matmul, dy2static.IfElse


def in_graphs(change):
    """Changes what `matmul` gives in every mode, and leaves eager as it is."""

    @not_to_static
    def planted(*operands, **options):
        product = matmul(*operands, **options)
        return product if paddle.in_dynamic_mode() else change(product)

    paddle.matmul = planted


def wrong_operator():
    in_graphs(lambda product: product * 1.1)


def regression():
    if paddle.__version__ >= "3":
        wrong_operator()


def rounding():
    in_graphs(lambda product: product * (1 + 2e-5))


def known_error():
    def refuse(product):
        raise TypeError("convert_enumerate() got an unexpected keyword argument 'start'")

    in_graphs(refuse)


def wrong_conversion():
    @not_to_static
    def swapped(condition, then, otherwise, *rest, **options):
        if isinstance(condition, paddle.pir.Value):
            then, otherwise = otherwise, then
        return if_else(condition, then, otherwise, *rest, **options)

    dy2static.IfElse = swapped
