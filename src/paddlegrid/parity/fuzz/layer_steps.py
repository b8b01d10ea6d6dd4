"""The layers of real models, with the attributes that no docstring's example has."""

from collections.abc import Callable
from typing import NamedTuple

from paddlegrid.parity.fuzz.builder import Builder, RefusedError
from paddlegrid.schema.programs import Value

#: Those that the Predictor fuses into the operator before them come first, and twice.
_ACTIVATIONS = (
    *2 * (
        "F.relu({})", "F.relu6({})", "F.gelu({})", "F.gelu({}, approximate=True)", "F.sigmoid({})",
        "paddle.tanh({})", "F.hardswish({})", "F.hardsigmoid({})", "F.swish({})", "F.mish({})",
        "F.hardsigmoid({}, slope=0.3, offset=0.2)", "F.leaky_relu({})", "F.leaky_relu({}, 0.3)",
        "paddle.abs({})", "paddle.sqrt({})", "paddle.clip({}, -0.5, 0.7)", "F.silu({})",
    ),
    "paddle.clip({}, min=0.1)", "paddle.clip({}, max=0.4)", "F.elu({}, 0.6)", "F.selu({})",
    "F.celu({}, 0.6)", "F.softplus({})", "F.softplus({}, beta=3, threshold=2)", "F.softsign({})",
    "F.hardtanh({}, -0.3, 0.6)", "F.hardshrink({}, 0.3)", "F.softshrink({}, 0.3)", "paddle.exp({})",
    "F.thresholded_relu({}, 0.4)", "F.log_sigmoid({})", "F.tanhshrink({})", "paddle.erf({})",
    "F.dropout({}, 0.3, training=False)", "paddle.square({})", "paddle.rsqrt({})",
    "F.dropout({}, 0.3, training=False, mode='downscale_in_infer')",
)  # fmt: skip
_CHANNELS_LAST = {1: "NLC", 2: "NHWC", 3: "NDHWC"}
ANY_RANK = (0, 1, 2, 2, 3, 3, 4, 4, 5)


class Image(NamedTuple):
    """A value with a batch axis, a channel axis and some spatial ones."""

    value: Value
    channels_last: bool

    @property
    def dimensions(self) -> int:
        return self.value.rank - 2

    @property
    def channels(self) -> int:
        return self.value.shapes[0][-1 if self.channels_last else 1]

    @property
    def layout(self) -> str:
        """The keyword, to follow a call's arguments."""
        return f", data_format='{_CHANNELS_LAST[self.dimensions]}'" * self.channels_last

    def then(self, b: Builder, layer: str) -> "Image":
        return self._replace(value=b.add(f"{b.layer(layer)}({self.value.name})"))


def image(b: Builder, dimensions: int = 0) -> Image:
    channels_last, dimensions = b.maybe(0.2), dimensions or b.one_of(1, 2, 2, 2, 3)
    return Image(b.operand(dimensions + 2, fixed=-1 if channels_last else 1), channels_last)


def _sizes(b: Builder, x: Image, *choices: int) -> list[object]:
    """One size for all the spatial axes, or one for each."""
    return [*choices, [b.one_of(*choices) for _ in range(x.dimensions)]]


def _paddings(b: Builder, x: Image) -> list[object]:
    uneven = [b.one_of(0, 1, 2) for _ in range(2 * x.dimensions)]
    return [*_sizes(b, x, 1, 0, 1), "SAME", "VALID", uneven]


def convolution(
    b: Builder,
    x: Image | None = None,
    *,
    transposed: bool = False,
    bias: bool | None = None,
    groups: int = 0,
) -> Image:
    x = x or image(b)
    groups = groups or b.one_of(1, 1, *(n for n in (2, 3, x.channels) if x.channels % n == 0))
    sizes = f"{x.channels}, {groups * b.one_of(1, 1, 2, 3)}, {b.one_of(*_sizes(b, x, 1, 2, 3))}"
    options = b.options(stride=_sizes(b, x, 2, 1, 2), padding=_paddings(b, x))
    options += b.options(0.15, dilation=_sizes(b, x, 2, 1))
    if transposed:
        options += b.options(0.2, output_padding=[1])
    else:
        options += b.options(0.1, padding_mode=["reflect", "replicate", "circular"])
    options += f", groups={groups}" * (groups > 1)
    options += ", bias_attr=False" * (b.maybe() if bias is None else not bias)
    return x.then(
        b, f"nn.Conv{x.dimensions}D{'Transpose' * transposed}({sizes}{options}{x.layout})"
    )


def batch_norm(b: Builder, x: Image | None = None) -> Image:
    x = x or image(b)
    options = b.options(0.15, epsilon=[0.1], weight_attr=[False], bias_attr=[False])
    options += b.options(0.15, use_global_stats=[True, False])
    return x.then(b, f"nn.BatchNorm{x.dimensions}D({x.channels}{options}{x.layout})")


def activation(b: Builder, x: Value | None = None) -> Value:
    return b.add(b.one_of(*_ACTIVATIONS).format((x or b.operand(*ANY_RANK)).name))


def linear(b: Builder, x: Value | None = None) -> Value:
    x = x or b.operand(1, 2, 2, 3, 3, 4, fixed=-1)
    sizes = f"{b.fixed_size(x, -1)}, {b.one_of(1, 3, 4, 6)}"
    return b.add(f"{b.layer(f'nn.Linear({sizes}{b.options(0.2, bias_attr=[False])})')}({x.name})")


def _deconvolution(b: Builder) -> None:
    convolution(b, transposed=True)


def _pool(b: Builder) -> None:
    x, kind = image(b), b.one_of("max", "avg")
    sizes = x.value.shapes[0][1:-1] if x.channels_last else x.value.shapes[0][2:]
    if min(sizes) < 3:
        raise RefusedError  # Eager takes a window that is larger than the image.
    options = b.options(stride=_sizes(b, x, 1, 2), padding=_paddings(b, x), ceil_mode=[True])
    if kind == "avg":
        options += b.options(exclusive=[False]) + b.options(0.1, divisor_override=[3])
    else:
        options += b.options(0.15, return_mask=[True])
    size = b.one_of(*_sizes(b, x, 2, 3))
    b.add(f"F.{kind}_pool{x.dimensions}d({x.value.name}, {size}{options}{x.layout})")


def _adaptive_pool(b: Builder) -> None:
    x, kind = image(b), b.one_of("max", "avg", "avg")
    size = b.one_of(*_sizes(b, x, 1, 2, 3, 5))
    b.add(f"F.adaptive_{kind}_pool{x.dimensions}d({x.value.name}, {size}{x.layout})")


def _other_norm(b: Builder) -> None:
    x = image(b)
    options = b.options(0.25, epsilon=[0.1], weight_attr=[False], bias_attr=[False])
    groups = b.one_of(*(n for n in (1, 2, 3, x.channels) if x.channels % n == 0))
    layers = (
        f"nn.GroupNorm({groups}, {x.channels}{options}{x.layout})",
        f"nn.InstanceNorm{x.dimensions}D({x.channels}{options}{x.layout})",
        f"nn.LocalResponseNorm({b.one_of(2, 3)}{b.options(alpha=[0.5], k=[2.0])}{x.layout})",
        f"nn.PReLU({b.one_of(1, x.channels)}{x.layout})",
    )
    x.then(b, b.one_of(*layers))


def _layer_norm(b: Builder) -> None:
    x = b.operand(1, 2, 3, 3, 4, fixed=-1)
    shape = [b.fixed_size(x, axis) for axis in range(-min(x.rank, b.one_of(1, 1, 1, 2)), 0)]
    options = b.options(0.25, epsilon=[0.1], weight_attr=[False], bias_attr=[False])
    b.add(f"{b.layer(f'nn.LayerNorm({shape}{options})')}({x.name})")


def _resize(b: Builder) -> None:
    x = image(b)
    linear_mode = ("linear", "bilinear", "trilinear")[x.dimensions - 1]
    mode = b.one_of("nearest", "nearest", linear_mode, linear_mode, "bicubic", "area")
    sizes = [b.one_of(1, 3, 4, 7, 10) for _ in range(x.dimensions)]
    factor = b.one_of(2, 0.5, 1.5, [b.one_of(1, 2, 0.7) for _ in range(x.dimensions)])
    target = b.one_of(f"size={sizes}", f"scale_factor={factor}")
    options = b.options(align_corners=[True], align_mode=[1])
    layout = x.layout.replace("NLC", "NWC")
    b.add(f"F.interpolate({x.value.name}, {target}, mode='{mode}'{options}{layout})")


def _pad(b: Builder) -> None:
    x = image(b)
    count = 2 * b.one_of(x.dimensions, x.dimensions, x.value.rank, 1)
    widths = [b.one_of(0, 0, 1, 2) for _ in range(count)]
    options = b.options(0.5, mode=["reflect", "replicate", "circular"], value=[1.5])
    b.add(f"F.pad({x.value.name}, {widths}{options}{x.layout})")


def _rearrange(b: Builder) -> None:
    x = image(b, 2)
    name, layout = x.value.name, x.layout
    windows = b.options(strides=[2, [1, 2]], paddings=[1, [1, 0], [0, 1, 2, 1]], dilations=[2])
    b.add(
        b.one_of(
            f"F.pixel_shuffle({name}, 2{layout})",
            f"F.pixel_unshuffle({name}, 2{layout})",
            f"F.channel_shuffle({name}, 2{layout})",
            f"F.maxout({name}, 2, axis={-1 if x.channels_last else 1})",
            f"F.temporal_shift({name}, {b.one_of(1, 2)}, 0.25{layout})",
            f"F.unfold({name}, {b.one_of(2, [1, 2])}{windows})",
        )
    )


def _sample(b: Builder) -> None:
    x = b.operand(4, 4, 5)
    shapes = [(shape[0], *(3, 2, 4)[: x.rank - 2], x.rank - 2) for shape in x.shapes]
    grid = b.new_input(shapes, x.dtype, (-1.4, 1.4))
    options = b.options(
        mode=["nearest"], padding_mode=["border", "reflection"], align_corners=[False]
    )
    b.add(f"F.grid_sample({x.name}, {grid.name}{options})")


def _softmax(b: Builder) -> None:
    x = b.operand(*ANY_RANK)
    function = b.one_of(
        "softmax", "softmax", "log_softmax", "normalize" if x.rank else "softmax", "glu"
    )
    b.add(f"F.{function}({x.name}, axis={b.axis_of(x)})")


def _embedding(b: Builder) -> None:
    ids = b.new_input(b.operand(1, 2, 3).shapes, b.one_of("int64", "int32"), (0, 5))
    layer = b.layer(f"nn.Embedding(6, 4{b.options(padding_idx=[0, 3, -1])})")
    b.add(f"{layer}({ids.name})")


def _recurrent(b: Builder) -> None:
    x = b.operand(3, fixed=-1)
    options = b.options(num_layers=[2], direction=["bidirect"], time_major=[True])
    layer = b.layer(f"nn.{b.one_of('LSTM', 'GRU', 'SimpleRNN')}({b.fixed_size(x, -1)}, 3{options})")
    b.add(f"{layer}({x.name})")


def _attention(b: Builder) -> None:
    x = b.operand(3, fixed=-1)
    width = b.fixed_size(x, -1)
    sizes = f"{width}, {2 if width % 2 == 0 else 1}"
    options = b.options(activation=["gelu"], normalize_before=[True], bias_attr=[False])
    layers = (
        f"nn.MultiHeadAttention({sizes})",
        f"nn.TransformerEncoderLayer({sizes}, 4, dropout=0{options})",
    )
    b.add(f"{b.layer(b.one_of(*layers))}({x.name})")


LAYER_STEPS: tuple[Callable[[Builder], object], ...] = (
    *(convolution, convolution, _deconvolution, batch_norm, activation, activation, activation),
    *(linear, _pool, _pool, _adaptive_pool, _other_norm, _other_norm, _layer_norm, _resize),
    *(_resize, _pad, _rearrange, _sample, _softmax, _embedding, _recurrent, _attention),
)
