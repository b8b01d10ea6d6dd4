"""Sketches keep enough of an array to tell a change from a rounding, in a bounded size."""

import msgspec
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from paddlegrid.grid.across.differences import differences
from paddlegrid.parity.engine.sketches import sketch_of
from paddlegrid.parity.engine.tolerance import Tolerance
from paddlegrid.parity.engine.values import Array
from paddlegrid.schema.traces import Sketch, unpack

DTYPES = st.sampled_from(["bool", "uint8", "int64", "float16", "float32", "float64", "complex64"])
SHAPES = arrays.array_shapes(min_dims=0, max_dims=3, min_side=0, max_side=9)
SIZES = st.sampled_from([4, 16, 64])


def sketch(data, size=64, *, values=True):
    """As another release reads it."""
    data = np.asarray(data)
    made = sketch_of(Array(data, str(data.dtype)), size, Tolerance(loose=True, values=values))
    return msgspec.msgpack.decode(msgspec.msgpack.encode(made), type=Sketch)


def kinds(old, new, **options):
    return [kind for kind, _ in differences(sketch(old, **options), sketch(new, **options))]


def normal(count, seed=0):
    return np.random.default_rng(seed).standard_normal(count).astype("float32")


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
@given(arrays.arrays(DTYPES, SHAPES), SIZES)
def test_any_array_agrees_with_itself(data, size):
    assert kinds(data, data.copy(), size=size) == []


@given(st.integers(1, 50_000), st.integers(0, 99), SIZES)
def test_a_rounding_of_every_value_is_no_change(count, seed, size):
    data = normal(count, seed)
    assert kinds(data, data * (1 + 1e-6 * normal(count, seed + 1)), size=size) == []


@given(st.integers(1, 50_000), st.floats(0, 1), st.sampled_from([1, np.nan, np.inf]), SIZES)
def test_one_changed_value_shows_wherever_it_is(count, place, gap, size):
    data = normal(count)
    other = data.copy()
    other[int(place * (count - 1))] += gap
    assert kinds(data, other, size=size) == ["value"]


@given(st.integers(1, 5000), st.floats(0, 1))
def test_integers_have_to_be_equal(count, place):
    data = np.arange(count) + 2**60
    other = data.copy()
    other[int(place * (count - 1))] += 1
    assert kinds(data, other) == ["value"]


def test_the_order_of_the_values_counts():
    data = normal(10_000).reshape(100, 100)
    assert kinds(data, data.T) == ["value"]


def test_a_dtype_or_an_axis_of_one_does_not_hide_the_values():
    assert kinds(np.int64([3]), np.float32([3.5])) == ["dtype", "value"]
    assert kinds(np.int32([3]), np.int64([3])) == ["dtype"]
    assert kinds(np.float32([3]), np.float32(4)) == ["shape", "value"]


def test_a_sketch_stays_small():
    assert len(msgspec.msgpack.encode(sketch(normal(2_000_000)))) < 1500


DRAWS = {
    "uniform": lambda rng, n: rng.uniform(-1, 1, n),
    "positive uniform": lambda rng, n: rng.uniform(0, 1, n),
    "normal of the same variance": lambda rng, n: rng.normal(0, 3**-0.5, n),
    "narrow": lambda rng, n: rng.normal(0, 0.02, n),
    "narrow and cut off": lambda rng, n: rng.normal(0, 0.02, n).clip(-0.02, 0.02),
    "mask": lambda rng, n: (rng.random(n) < 0.5) * 2.0,
    "rare mask": lambda rng, n: (rng.random(n) < 0.001) * 1.0,
}


@given(st.sampled_from(list(DRAWS)), st.integers(0, 10**6), st.integers(1, 20_000))
def test_two_samples_of_one_distribution_agree(name, seed, count):
    rng = np.random.default_rng(seed)
    assert kinds(DRAWS[name](rng, count), DRAWS[name](rng, count), values=False) == []


def test_two_distributions_differ():
    rng = np.random.default_rng(0)
    for one, draw in DRAWS.items():
        for other in DRAWS.keys() - {one}:
            samples = draw(rng, 20_000), DRAWS[other](rng, 20_000)
            assert kinds(*samples, values=False) == ["value"], (one, other)


@pytest.mark.parametrize("text", ["", "not base64!", "aGVsbG8=", "eJwDAAAAAAE="])
def test_a_damaged_trace_is_refused(text):
    with pytest.raises(ValueError):
        unpack(text)
