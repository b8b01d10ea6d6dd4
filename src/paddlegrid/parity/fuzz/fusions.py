"""The chains of operators that the Predictor's passes look for.

Each link has free attributes, so a pass also meets the chains that it should have left alone.
"""

from collections.abc import Callable

from paddlegrid.parity.fuzz.builder import Builder
from paddlegrid.parity.fuzz.layer_steps import activation, batch_norm, convolution, image, linear
from paddlegrid.parity.fuzz.tensor_steps import (
    arithmetic,
    product,
    reshaping,
    scaling,
    transposition,
    unsqueezing,
)
from paddlegrid.schema.programs import Value

_SUM = "{} + {}"


def _convolved(b: Builder) -> Value:
    return convolution(b, image(b, 2)).value


def _elementwise(b: Builder) -> Value:
    return arithmetic(b, b.operand(1, 2, 3, 4), _SUM, "{} - {}", "{} * {}", "{} / {}")


def _depthwise(b: Builder) -> Value:
    x = image(b, 2)
    weight = b.weight([x.channels * b.one_of(1, 2), 1, 2, 2])
    options = b.options(stride=[2], padding=[1, "SAME"], dilation=[2])
    return b.add(f"F.conv2d({x.value.name}, {weight}, groups={x.channels}{options}{x.layout})")


def _joined_convolutions(b: Builder) -> Value:
    x = image(b, 2)
    sizes = [
        f"{x.channels}, 2, 1{b.options(bias_attr=[False])}" for _ in range(b.one_of(1, 2, 2, 3))
    ]
    parts = [x.then(b, f"nn.Conv2D({one}{x.layout})").value.name for one in sizes]
    return b.add(f"paddle.concat([{', '.join(parts)}], axis={b.one_of(1, 1, 0, -1)})")


def _squeezed(b: Builder) -> Value:
    x = b.operand(2, 3, 4)
    axis = b.random.randint(-x.rank - 1, x.rank)
    stacked = b.add(f"paddle.stack([{x.name}], axis={axis})")
    return b.add(f"paddle.squeeze({stacked.name}, {b.one_of([axis], axis, None)})")


def _split_into_heads(b: Builder) -> Value:
    x = b.operand(3, fixed=-1)
    width = b.fixed_size(x, -1)
    heads = b.one_of(*(n for n in (1, 2, 3) if width % n == 0))
    batch = b.one_of("0", "-1", b.size(x, 0))
    sizes = f"{batch}, {b.one_of('0', b.size(x, 1))}, {heads}, {width // heads}"
    split = b.add(f"paddle.reshape({x.name}, [{sizes}])")
    return transposition(b, split)


def _merged_heads(b: Builder) -> Value:
    x = transposition(b, product(b, b.operand(4)))
    width = b.fixed_size(x, 2) * b.fixed_size(x, 3)
    sizes = b.one_of(f"0, 0, {width}", f"{b.size(x, 0)}, -1, {width}", f"-1, {width}", "0, 0, -1")
    return b.add(f"paddle.reshape({x.name}, [{sizes}])")


def _flattened_product(b: Builder) -> Value:
    x = b.operand(3, 4, fixed=-1)
    inner, columns = b.fixed_size(x, -1), b.one_of(2, 4)
    rows = b.add(f"paddle.reshape({x.name}, [-1, {inner}])")
    weight = b.add(f"paddle.reshape({b.weight([inner * columns])}, [{inner}, {columns}])")
    result = b.add(f"paddle.matmul({rows.name}, {weight.name})")
    sizes = b.one_of(f"-1, {b.fixed_size(x, 1)}, {columns}", f"-1, {columns}")
    return b.add(
        f"{b.add(f'paddle.reshape({result.name}, [{sizes}])').name} + {b.weight([columns])}"
    )


def _self_attention(b: Builder) -> Value:
    heads, width = b.one_of(1, 2), b.one_of(4, 16)
    shapes = [(1 + call, b.one_of(3, 16), 3, heads, width) for call in range(b.calls)]
    parts = b.add(
        f"paddle.transpose({b.new_input(shapes, 'float32', (-1, 1)).name}, [2, 0, 3, 1, 4])"
    )
    query, key, value = (b.add(f"{parts.name}[{n}]").name for n in b.one_of((0, 1, 2), (2, 0, 1)))
    turned = b.add(f"paddle.transpose({key}, [0, 1, 3, 2])")
    scores = b.add(f"paddle.matmul({query}, {turned.name})")
    shares = b.add(f"F.softmax({scores.name}, axis={b.one_of(-1, -1, -2)})")
    return transposition(b, b.add(f"paddle.matmul({shares.name}, {value})"))


def _channel_shuffle(b: Builder) -> Value:
    groups, each, height, width = (b.one_of(2, 3) for _ in range(4))
    x = b.new_input(
        [(1 + call, groups * each, height, width) for call in range(b.calls)], "float32"
    )
    batch = b.one_of("-1", "0", b.size(x, 0))
    split = b.add(f"paddle.reshape({x.name}, [{batch}, {groups}, {each}, {height}, {width}])")
    order = b.one_of([0, 2, 1, 3, 4], [0, 2, 1, 3, 4], [0, 2, 1, 4, 3], [0, 1, 3, 2, 4])
    turned = b.add(f"paddle.transpose({split.name}, {order})")
    return b.add(f"paddle.reshape({turned.name}, [{batch}, {groups * each}, {height}, {width}])")


def _softplus(b: Builder) -> Value:
    return b.add(f"F.softplus({b.operand(1, 2, 4).name}{b.options(beta=[3], threshold=[2])})")


def _normalised(b: Builder, *, transposed: bool, bias: bool) -> Value:
    return batch_norm(b, convolution(b, image(b, 2), transposed=transposed, bias=bias)).value


def _fusable(b: Builder) -> Value:
    """An operator that takes a scale, an unsqueeze or a reshape into itself."""
    value: Value = b.one_of(linear, product, _elementwise, transposition, transposition)(b)
    return value


PATTERNS: dict[str, Callable[[Builder], object]] = {
    "depthwise conv": _depthwise,
    "conv, norm": lambda b: _normalised(b, transposed=False, bias=False),
    "conv, bias, norm": lambda b: _normalised(b, transposed=False, bias=True),
    "deconv, norm": lambda b: _normalised(b, transposed=True, bias=False),
    "deconv, bias, norm": lambda b: _normalised(b, transposed=True, bias=True),
    "deconv, bias": lambda b: convolution(b, image(b, 2), transposed=True, bias=True),
    "conv3d, bias": lambda b: convolution(b, image(b, 3), bias=True),
    "conv, sum": lambda b: arithmetic(b, _convolved(b), _SUM),
    "conv, sum, activation": lambda b: activation(b, arithmetic(b, _convolved(b), _SUM)),
    "conv, activation": lambda b: activation(b, _convolved(b)),
    "conv, concat, activation": lambda b: activation(b, _joined_convolutions(b)),
    "conv, norm, activation": lambda b: activation(b, batch_norm(b, convolution(b)).value),
    "norm, activation": lambda b: b.add(f"F.relu({batch_norm(b).value.name})"),
    "matmul, scale": lambda b: scaling(b, product(b)),
    "scale, matmul": lambda b: product(b, scaling(b, b.operand(2, 3, 4))),
    "matmul, sum": lambda b: arithmetic(b, product(b), _SUM),
    "matmul, activation": lambda b: activation(b, product(b)),
    "matmul, sum, activation": lambda b: activation(b, arithmetic(b, product(b), _SUM)),
    "linear, activation": lambda b: activation(b, linear(b)),
    "reshape, transpose, matmul": lambda b: product(b, _split_into_heads(b)),
    "matmul, transpose, reshape": _merged_heads,
    "matmul, reshape, sum": _flattened_product,
    "squeeze, transpose": lambda b: transposition(b, _squeezed(b)),
    "self-attention": _self_attention,
    "channel shuffle": _channel_shuffle,
    "softplus, activation": lambda b: activation(b, _softplus(b)),
    "elementwise, activation": lambda b: activation(b, _elementwise(b)),
    "operator, scale": lambda b: scaling(b, _fusable(b)),
    "operator, unsqueeze": lambda b: unsqueezing(b, _fusable(b)),
    "operator, reshape": lambda b: reshaping(b, _fusable(b)),
}
