"""Each name starts with the status that its cells must have."""

import contextlib
import itertools
import os
from pathlib import Path

import numpy as np
import paddle
import pytest
from paddle.jit.sot import psdb, symbolic_translate
from plant import converted

X = np.array([1.5, -2.25, 3.75], "float32")
TICKS = itertools.count()
static = pytest.mark.static
not_exported = pytest.mark.modes("ast", "sot")


def off_by_a_little(x):
    return x * (2.002 if converted() else 2)


@static
def test_mismatch_in_a_value(parity):
    parity(off_by_a_little, X)


@static
def test_mismatch_in_tiny_values(parity):
    parity(off_by_a_little, X * 1e-9)


def test_mismatch_that_the_test_swallows(parity):
    with contextlib.suppress(BaseException):
        parity(off_by_a_little, X)


def through_float32(x):
    return (x.astype("float32").astype("float64") if converted() else x) * 3


def test_mismatch_in_float64(parity):
    parity(through_float32, X.astype("float64") / 7)


def widened(x):
    return (x * 2).astype("float64" if converted() else "float32")


@static
def test_mismatch_in_the_dtype(parity):
    parity(widened, X)


def kept_axis(x):
    return x.sum(0, keepdim=converted())


@static
def test_mismatch_of_zero_dim_and_one_element(parity):
    parity(kept_axis, X)


def other_container(x):
    return [x * 2, x * 3] if converted() else (x * 2, x * 3)


@not_exported
def test_mismatch_in_the_structure(parity):
    parity(other_container, X)


def number_for_a_tensor(x):
    return x * 2, 3 if converted() else x.numel()


@not_exported
def test_mismatch_of_a_number_for_a_tensor(parity):
    parity(number_for_a_tensor, X)


def permuted_gradient(x):
    path = x.flip(0) if converted() else x
    return (x * 2).detach() + path - path.detach()


@not_exported
def test_mismatch_in_a_permuted_gradient(parity):
    parity(permuted_gradient, X)


class Scaled(paddle.nn.Layer):
    def __init__(self, fault):
        super().__init__()
        self.fault = fault
        self.weight = self.create_parameter([3])
        self.register_buffer("seen", paddle.zeros([3]))

    def forward(self, x):
        weight = self.weight
        if self.fault == "weight" and converted():
            weight = weight * 2 - weight.detach()
        if self.fault == "buffer" and not converted():
            self.seen = self.seen + 1
        return x * weight


@not_exported
def test_mismatch_in_the_gradient_of_a_parameter(parity):
    parity(Scaled("weight"), X)


@not_exported
def test_mismatch_in_a_buffer(parity):
    parity(Scaled("buffer"), X)


def writes_its_input(x):
    result = x * 2
    if not converted():
        x[0] = 7
    return result


@not_exported
def test_mismatch_in_an_input(parity):
    parity(writes_its_input, X, grad=False)


def clipped(x):
    return (x.clip(max=100.0) if converted() else x) * 2


@static
def test_mismatch_in_a_later_call(parity):
    parity(clipped, calls=[(X,), (X[:2] * 1000,)])


def raises_in_eager(x):
    if not converted():
        raise KeyError("planted")
    return x * 2


def test_mismatch_of_an_exception_that_is_lost(parity):
    parity(raises_in_eager, X, raises=KeyError)


def doubled(x):
    return x * 2


def test_mismatch_with_the_expected_value(parity):
    parity(doubled, X, expected=X * 3)


def test_mismatch_of_the_tests_own_assertion():
    total = float(paddle.jit.to_static(doubled)(paddle.to_tensor(X)).sum())
    assert total == 7


def raises_when_converted(x):
    if converted():
        raise ValueError("planted")
    return x * 2


@static
def test_error_where_eager_has_none(parity):
    parity(raises_when_converted, X)


def test_inconclusive_when_eager_raises(parity):
    parity(raises_in_eager, X)


def test_inconclusive_when_all_is_nan(parity):
    parity(doubled, X * np.nan)


def counts_its_calls(x):
    return x * (2 + next(TICKS))


@not_exported
def test_inconclusive_when_eager_disagrees_with_itself(parity):
    parity(counts_its_calls, X)


def test_inconclusive_when_nothing_is_compared(parity):
    assert callable(parity)


def no_operator(x):
    return x


@pytest.mark.modes("sot")
def test_fallback_when_no_graph_runs(parity):
    parity(no_operator, X)


@pytest.mark.modes("sot-default")
def test_fallback_below_the_default_threshold(parity):
    parity(doubled, X)


@pytest.mark.modes("ast")
def test_fallback_when_conversion_is_switched_off(parity):
    paddle.jit.enable_to_static(False)
    parity(doubled, X)


@pytest.mark.modes("sot")
def test_skipped_when_the_test_picks_the_other_front_end():
    result = paddle.jit.to_static(doubled, full_graph=True)(paddle.to_tensor(X))
    assert result.tolist() == list(X * 2)


@static
def test_pass_for_a_layer_with_a_dynamic_batch(parity):
    parity(Scaled(None), calls=[(np.stack([X, X]),), (np.stack([X, -X, X]),)])


@pytest.mark.modes("static")
@pytest.mark.parametrize("kind", ["LSTM", "GRU", "SimpleRNN"])
def test_pass_for_a_recurrent_layer(parity, kind):
    layer = getattr(paddle.nn, kind)(3, 2, num_layers=2, direction="bidirect")
    parity(layer, calls=[(np.stack([X, -X])[None],), (X[None, None],)])


class Aliased(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = linear = paddle.nn.Linear(3, 3)
        self.listed, self.nested = [linear.weight], {"pair": (linear.weight, linear.bias)}

    def forward(self, x):
        weight, bias = self.nested["pair"]
        return x @ self.listed[0] @ weight + bias


@pytest.mark.modes("static")
def test_pass_for_weights_that_are_also_in_containers(parity):
    parity(Aliased(), calls=[(X[None],), (-X[None],)])


@pytest.mark.modes("static")
def test_skipped_for_a_tensor_that_no_program_can_be_fed(parity):
    gains = [paddle.ones([3])]
    parity(lambda x: x * gains[0], X)


@pytest.mark.modes("ast", eager=False)
def test_pass_with_no_cell_in_eager(parity):
    parity(doubled, X)


def ignores_one(x, unused):
    return x * 2


def test_pass_with_an_unused_input(parity):
    parity(ignores_one, X, X + 1, expected=X * 2)


def number_through_a_branch(x):
    sign = -1
    if x.sum() > 0:
        sign = 1
    return x * 2, sign


@not_exported
def test_pass_for_a_number_that_became_a_tensor(parity):
    parity(number_through_a_branch, X, grad=False)


def nothing_selected(x):
    return x * 2, paddle.zeros([0])


@not_exported
def test_pass_with_an_empty_tensor(parity):
    parity(nothing_selected, X)


class Magnifier(paddle.nn.Layer):
    """Subtracts two nearly equal numbers, as a deep model's normalisations do."""

    def __init__(self, error):
        super().__init__()
        self.error = error
        self.weight = self.create_parameter([32], paddle.nn.initializer.Uniform(1, 2))

    def forward(self, x):
        weight = self.weight * (1 + self.error) if converted() else self.weight
        return (weight - x) * 1


def magnified(parity, error, distance):
    layer = Magnifier(error)
    parity(layer, layer.weight.numpy() - np.float32(distance))


@pytest.mark.modes("predictor")
def test_pass_within_the_models_own_noise(parity):
    magnified(parity, 1.2e-7, 1e-4)


@pytest.mark.modes("predictor")
def test_mismatch_beyond_the_models_own_noise(parity):
    magnified(parity, 5e-6, 1e-4)


@pytest.mark.modes("predictor")
def test_inconclusive_when_noise_swamps_the_outputs(parity):
    magnified(parity, 5e-6, 1e-6)


class Twin(paddle.nn.Layer):
    def __init__(self, gain):
        super().__init__()
        self.gain = gain

    def forward(self, x):
        return x * (self.gain if converted() else 2)


def test_mismatch_of_a_twin_whose_export_is_its_own(parity):
    parity(Twin(2), X)
    parity(Twin(3), X)


def test_mismatch_behind_an_error(parity):
    parity(raises_when_converted, X)
    parity(off_by_a_little, X)


def test_mismatch_before_a_crash(parity):
    parity(off_by_a_little, X)
    os.abort()


def test_flaky_when_a_failure_does_not_recur(parity):
    if not (seen := Path(f"failed-once-{paddle.__version__}-{parity.mode}")).exists():
        seen.touch()
        os.abort()
    parity(doubled, X)


@pytest.mark.modes("ast", "saved")
def test_pass_where_only_the_modes_before_it_spoil_a_test(parity):
    parity(off_by_a_little if next(TICKS) else doubled, X)


def gives_up(x):
    psdb.fallback()
    return x * 2


@pytest.mark.modes("sot")
def test_fallback_of_one_call_in_a_test_that_converts_by_itself():
    for function in (doubled, gives_up):
        assert symbolic_translate(function)(paddle.ones([1])) == 2


def test_error_of_a_conversion_that_never_starts():
    paddle.jit.to_static(doubled, input_spec="no spec")
