"""Arithmetic, reductions, reshapes and indexing, with broadcasting and negative axes."""

from collections.abc import Callable

from paddlegrid.parity.fuzz.builder import Builder
from paddlegrid.parity.fuzz.layer_steps import ANY_RANK
from paddlegrid.schema.programs import Value

_NUMBERS = ("float32",) * 8 + ("float64", "int64", "int32")
_SOME_AXES = (1, 2, 2, 3, 3, 4, 4, 5)
_ARITHMETIC = (
    *3 * ("{} + {}", "{} - {}", "{} * {}", "{} / {}"),
    *("{} % {}", "{} // {}", "{} ** {}", "paddle.maximum({}, {})", "paddle.minimum({}, {})"),
)
_REDUCTIONS = """
    sum sum mean mean max min amax amin prod logsumexp std var argmax argmin median nanmean
    count_nonzero linalg.norm
"""


def partner(b: Builder, x: Value) -> str:
    """Another value, a parameter or a new input that broadcasts with `x`."""
    alike = [v for v in b.values.values() if (v.shapes, v.dtype) == (x.shapes, x.dtype)]
    if b.maybe(0.6 if len(alike) > 1 else 0.1):
        return b.random.choice(alike).name
    start = b.random.randint(0, x.rank) if b.maybe(0.4) else 0
    kept = [b.maybe(0.7) for _ in range(x.rank)] if b.maybe() else [True] * x.rank
    shapes = [tuple(n if k else 1 for n, k in zip(s, kept, strict=True))[start:] for s in x.shapes]
    if b.maybe(0.1):
        shapes = [(2, *(1,) * start, *shape) for shape in shapes]
    if len(set(shapes)) == 1 and shapes[0] and x.dtype == "float32" and b.maybe(0.4):
        return b.weight(shapes[0])
    return b.new_input(shapes, x.dtype).name


def arithmetic(b: Builder, x: Value | None = None, *forms: str) -> Value:
    x = x or b.operand(*ANY_RANK, dtypes=_NUMBERS)
    return b.add(
        b.one_of(*forms or _ARITHMETIC).format(*b.random.sample([x.name, partner(b, x)], 2))
    )


def scaling(b: Builder, x: Value | None = None) -> Value:
    x = x or b.operand(*ANY_RANK, dtypes=_NUMBERS)
    options = b.options(bias=[0.5, -2.0], bias_after_scale=[False])
    forms = ("{} * 0.5", "{} * -3", "{} / 4", "{} + 1.5", "2 - {}", "-{}", "{} ** 2", "{} * 0.125")
    return b.add(b.one_of(*forms, *3 * [f"paddle.scale({{}}, 1.5{options})"]).format(x.name))


def product(b: Builder, x: Value | None = None, *, weighted: bool | None = None) -> Value:
    x = x or b.operand(1, 2, 2, 3, 3, 4, 4)
    turns_x, turns_y = x.rank > 1 and b.maybe(0.15), b.maybe(0.2)
    weighted = b.maybe() if weighted is None else weighted
    columns, inner = b.one_of(1, 3, 4), -2 if turns_x else -1
    has_batch, is_vector = not weighted and b.maybe(0.7), b.maybe(0.07)
    shapes = []
    for shape in x.shapes:
        own = (columns, shape[inner]) if turns_y else (shape[inner], columns)
        shapes.append((shape[inner],) if is_vector else shape[:-2] * has_batch + own)
    is_fixed = weighted and len(set(shapes)) == 1
    other = b.weight(shapes[0]) if is_fixed else b.new_input(shapes, x.dtype).name
    options = ", transpose_x=True" * turns_x + ", transpose_y=True" * turns_y
    return b.add(f"paddle.matmul({x.name}, {other}{options})")


def transposition(b: Builder, x: Value | None = None) -> Value:
    x = x or b.operand(2, 3, 4, 5)
    order = b.random.sample(range(x.rank), x.rank)
    if x.rank == 4 and b.maybe(0.6):
        order = b.one_of([0, 2, 1, 3], [0, 2, 1, 3], [0, 2, 3, 1], [0, 3, 1, 2])
    return b.add(f"paddle.transpose({x.name}, {order})")


def reshaping(b: Builder, x: Value | None = None) -> Value:
    x = x or b.operand(*_SOME_AXES)
    kept = b.random.randint(0, max(0, x.rank - 1))
    sizes = [b.one_of("0", b.size(x, axis), b.size(x, axis)) for axis in range(kept)]
    sizes += b.one_of(["-1"], ["-1"], ["2", "-1"], ["-1", "2"], ["1", "-1"], ["-1", "1"])
    return b.add(f"paddle.reshape({x.name}, [{', '.join(sizes)}])")


def unsqueezing(b: Builder, x: Value | None = None) -> Value:
    x = x or b.operand(0, 1, 2, 3, 4)
    axis = b.random.randint(-x.rank - 1, x.rank)
    return b.add(f"paddle.unsqueeze({x.name}, {b.one_of(axis, axis, [0, axis], [axis, -1])})")


def _axes(b: Builder, x: Value) -> list[int]:
    chosen = b.random.sample(range(x.rank), b.random.randint(min(1, x.rank), x.rank))
    return [axis - x.rank * b.maybe() for axis in chosen]


def _reduction(b: Builder) -> None:
    x = b.operand(*ANY_RANK, dtypes=_NUMBERS)
    options = b.options(0.8, axis=[b.axis_of(x), _axes(b, x)]) + b.options(keepdim=[True])
    b.add(f"paddle.{b.one_of(*_REDUCTIONS.split())}({x.name}{options})")


def _along_an_axis(b: Builder) -> None:
    x = b.operand(*_SOME_AXES, dtypes=_NUMBERS)
    name, axis, axes = x.name, b.axis_of(x), _axes(b, x)
    repeats = [b.one_of(1, 2) for _ in range(b.random.randint(1, x.rank + 1))]
    calls = (
        f"cumsum({name}, axis={axis})",
        f"cumprod({name}, dim={axis})",
        f"flip({name}, {axes})",
        f"roll({name}, {[b.one_of(1, -2, 7) for _ in axes]}, axis={axes})",
        f"sort({name}, axis={axis}{b.options(descending=[True])})",
        f"topk({name}, {b.one_of(1, 2)}, axis={axis}{b.options(largest=[False])})[0]",
        f"squeeze({name}{b.options(0.7, axis=[axis, axes])})",
        f"flatten({name}{b.options(0.7, start_axis=[axis], stop_axis=[b.axis_of(x)])})",
        f"tile({name}, {repeats})",
        f"expand({name}, {[2] * b.maybe() + [3 if n == 1 else -1 for n in x.shapes[0]]})",
        f"split({name}, {b.one_of(2, [1, -1], [-1, 1, 1])}, axis={axis})",
        f"unbind({name}, axis={axis})",
        f"repeat_interleave({name}, 2, axis={axis})",
        f"{b.one_of('tril', 'triu')}({name}{b.options(diagonal=[1, -1])})",
        f"{b.one_of('zeros_like', 'ones_like')}({name}) + {name}",
    )
    b.add(f"paddle.{b.one_of(*calls)}")


def _joining(b: Builder) -> None:
    x = b.operand(*ANY_RANK, dtypes=_NUMBERS)
    alike = [v.name for v in b.values.values() if (v.shapes, v.dtype) == (x.shapes, x.dtype)]
    others = [b.one_of(*alike) if b.maybe(0.7) else b.new_input(x.shapes, x.dtype).name]
    parts = ", ".join(
        b.one_of([x.name], [x.name, *others], [*others, x.name], [x.name, *2 * others])
    )
    axis = b.axis_of(x)
    forms = (
        *2 * [f"concat([{parts}], axis={axis})"],
        f"stack([{parts}], axis={axis})",
        f"add_n([{parts}])",
    )
    b.add(f"paddle.{b.one_of(*forms)}")


def _index(b: Builder, x: Value) -> str:
    plain = (":", ":", ":", "0", "-1", "1:", ":-1", "::2", "1::2", "::-1", "-2:", ":9", "-1:0:-1")
    parts = [b.one_of(*plain, "[0, -1]") for _ in range(b.random.randint(1, x.rank))]
    if b.maybe(0.25):
        parts.insert(b.random.randint(0, len(parts)), b.one_of("None", "..."))
    return ", ".join(parts)


def _indexing(b: Builder) -> None:
    x = b.operand(*_SOME_AXES, dtypes=_NUMBERS)
    b.add(f"{x.name}[{_index(b, x)}]")


def _item_write(b: Builder) -> None:
    x = b.operand(*_SOME_AXES, dtypes=_NUMBERS)
    index = _index(b, x)
    written = b.one_of("2", f"{x.name}[{index}] * 2", b.new_input([()], x.dtype).name)
    b.add(f"{x.name} * 3", write=f"{{}}[{index}] = {written}")


def _gathering(b: Builder) -> None:
    x = b.operand(*_SOME_AXES, dtypes=_NUMBERS)
    axis, dtype = b.axis_of(x), b.one_of("int64", "int64", "int32")
    span = (0, min(shape[axis] for shape in x.shapes) - 1)
    if b.maybe(0.3):
        shapes = [
            tuple(2 if n == axis % x.rank else s for n, s in enumerate(one)) for one in x.shapes
        ]
        b.add(f"paddle.take_along_axis({x.name}, {b.new_input(shapes, dtype, span).name}, {axis})")
    else:
        index = b.new_input([b.one_of((3,), (1,), ())], dtype, span).name
        b.add(f"paddle.{b.one_of('gather', 'index_select')}({x.name}, {index}, axis={axis})")


def _masking(b: Builder) -> None:
    x = b.operand(*ANY_RANK, dtypes=_NUMBERS)
    mask = b.add(f"{x.name} {b.one_of('>', '<=')} {b.one_of('0.3', partner(b, x))}").name
    forms = (
        f"paddle.where({mask}, {x.name}, {partner(b, x)})",
        f"paddle.masked_fill({x.name}, {mask}, -3)",
        f"{mask}.astype('{x.dtype}')",
        f"{x.name}[{mask}]",
        f"paddle.{b.one_of('any', 'all')}({mask}{b.options(axis=[b.axis_of(x)], keepdim=[True])})",
    )
    b.add(b.one_of(*forms))


def _casting(b: Builder) -> None:
    x = b.operand(*ANY_RANK, dtypes=(*_NUMBERS, "bool"))
    dtype = b.one_of(*(name for name in (*_NUMBERS, "bool") if name != x.dtype))
    b.add(f"{x.name}.astype('{dtype}')")


TENSOR_STEPS: tuple[Callable[[Builder], object], ...] = (
    *(arithmetic, arithmetic, arithmetic, scaling, product, transposition, reshaping, unsqueezing),
    *(_reduction, _reduction, _along_an_axis, _along_an_axis, _along_an_axis, _joining, _indexing),
    *(_indexing, _item_write, _gathering, _masking, _casting),
)
