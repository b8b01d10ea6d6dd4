"""The edges of known faults in cached graphs, containers, builtins and layers, and ways round."""

import copy

import numpy as np
import paddle
import pytest
from paddle import nn
from paddle.static import InputSpec

pytestmark = pytest.mark.full

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
INTS = np.array([7, -3, 4], "int64")
STEPS = np.linspace(-1, 1, 12, dtype="float32").reshape(2, 3, 2)
EITHER_SIGN = [(X,), (-X,)]
THRICE = [(X,), (X,), (X,)]


def scaled(x, n):
    return x * n


def test_minus_one_then_minus_two(parity):
    parity(scaled, calls=[(X, -1), (X, -2)], expected=[-X, X * -2])


def test_minus_two_then_minus_three(parity):
    parity(scaled, calls=[(X, -2), (X, -3)], expected=[X * -2, X * -3])


def test_minus_one_then_minus_two_as_tensors(parity):
    parity(
        scaled,
        calls=[(X, np.array(-1, "float32")), (X, np.array(-2, "float32"))],
        expected=[-X, X * -2],
    )


def joined_by_key(batch):
    return paddle.concat([batch["a"], batch["b"]])


def test_reordered_dict_is_read_by_key(parity):
    parity(
        joined_by_key,
        calls=[({"b": X, "a": Y},), ({"a": Y, "b": X},)],
        expected=[np.concatenate([Y, X]), np.concatenate([Y, X])],
    )


def joined(parts):
    return paddle.concat(parts)


def test_reordered_values_are_passed_as_a_list(parity):
    parity(
        joined,
        calls=[([X, Y],), ([Y, X],)],
        expected=[np.concatenate([X, Y]), np.concatenate([Y, X])],
    )


def test_changing_number_is_passed_as_an_argument(parity):
    parity(scaled, calls=[(X, 2), (X, 5)], expected=[X * 2, X * 5])


def activated(x, act):
    return act(x)


def test_changing_activation_is_passed_as_a_layer(parity):
    parity(
        activated,
        calls=[(X, nn.Tanh()), (X, nn.ReLU())],
        expected=[np.tanh(X), np.maximum(X, 0)],
    )


def with_default_ones(x):
    return x * 2, paddle.ones([2])


@pytest.mark.modes("ast", "sot")
def test_default_dtype_is_set_before_the_first_call(parity):
    parity(
        with_default_ones,
        calls=[
            lambda _: paddle.set_default_dtype("float64"),
            (X,),
            lambda _: paddle.set_default_dtype("float32"),
        ],
    )


def with_ones_of(x, dtype):
    return x * 2, paddle.ones([2], dtype)


def test_changing_dtype_is_passed_as_an_argument(parity):
    parity(
        with_ones_of,
        calls=[(X, "float32"), (X, "float64")],
        expected=[(X * 2, np.ones(2, "float32")), (X * 2, np.ones(2, "float64"))],
    )


def doubled_output(layer, inputs, output):
    return output * 2


def test_hook_added_to_a_sublayer_after_a_call(parity):
    parity(
        nn.Sequential(nn.Tanh()),
        calls=[(X,), lambda net: net[0].register_forward_post_hook(doubled_output), (X,)],
        expected=[np.tanh(X), np.tanh(X) * 2],
    )


def test_hook_added_to_the_outer_layer_after_a_call(parity):
    parity(
        nn.Sequential(nn.Tanh()),
        calls=[(X,), lambda net: net.register_forward_post_hook(doubled_output), (X,)],
        expected=[np.tanh(X), np.tanh(X) * 2],
    )


def test_hook_added_to_a_sublayer_before_the_first_call(parity):
    net = nn.Sequential(nn.Tanh())
    net[0].register_forward_post_hook(doubled_output)
    parity(net, X, expected=np.tanh(X) * 2)


def test_gradients_with_only_the_dropout_in_eval(parity):
    net = nn.Sequential(nn.Linear(3, 3), nn.Dropout(0.5))
    parity(net, calls=[lambda net: net[1].eval(), (X,)])


def test_weight_is_frozen_and_thawed_after_the_first_call(parity):
    parity(
        nn.Sequential(nn.Linear(3, 2)),
        calls=[
            (X,),
            lambda net: setattr(net[0].weight, "stop_gradient", True),
            (X,),
            lambda net: setattr(net[0].weight, "stop_gradient", False),
            (X,),
        ],
    )


def squared(x):
    return x * x


def test_gradients_after_a_first_call_under_no_grad():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(squared)
    with paddle.no_grad():
        converted(x)
    converted(x).sum().backward()
    assert x.grad is not None
    np.testing.assert_allclose(x.grad.numpy(), 2 * X)


def test_gradients_after_a_second_call_under_no_grad():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(squared)
    converted(x)
    with paddle.no_grad():
        converted(x)
    converted(x).sum().backward()
    np.testing.assert_allclose(x.grad.numpy(), 2 * X)


def test_result_under_no_grad_stops_the_gradient():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(squared)
    converted(x)
    with paddle.no_grad():
        assert converted(x).stop_gradient


def test_result_of_a_detached_input_stops_the_gradient():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(squared)
    converted(x)
    with paddle.no_grad():
        assert converted(x.detach()).stop_gradient


def test_detached_result_under_no_grad_stops_the_gradient():
    x = paddle.to_tensor(X, stop_gradient=False)
    converted = paddle.jit.to_static(squared)
    converted(x)
    with paddle.no_grad():
        y = converted(x).detach()
    assert y.stop_gradient
    np.testing.assert_allclose(y.numpy(), X * X)


def plus_int_of_the_largest(x):
    return x + int(x.max())


def test_int_within_32_bits(parity):
    parity(plus_int_of_the_largest, INTS * 2**20, expected=(INTS + 7) * 2**20)


def plus_the_largest_as_int64(x):
    return x + x.max().astype("int64")


def test_astype_holds_more_than_32_bits(parity):
    parity(plus_the_largest_as_int64, INTS * 2**33, expected=(INTS + 7) * 2**33)


def doubled_if_an_instance(x):
    return x * 2 if isinstance(x, paddle.Tensor) else x * 3


def test_tensor_is_an_instance_of_tensor(parity):
    parity(doubled_if_an_instance, X, expected=X * 2)


def doubled_if_a_tensor(x):
    return x * 2 if paddle.is_tensor(x) else x * 3


def test_is_tensor_knows_a_tensor(parity):
    parity(doubled_if_a_tensor, X, expected=X * 2)


def doubled_if_it_has_numpy(x):
    return x * 2 if hasattr(x, "numpy") else x * 3


def test_hasattr_finds_numpy(parity):
    parity(doubled_if_it_has_numpy, X, expected=X * 2)


def doubled_if_the_length_is_an_int(x):
    return x * 2 if isinstance(x.shape[0], int) else x * 3


def test_dynamic_length_is_an_int(parity):
    parity(doubled_if_the_length_is_an_int, X, input_spec=[InputSpec([None])], expected=X * 2)


def test_fixed_length_is_an_int(parity):
    parity(doubled_if_the_length_is_an_int, X, input_spec=[InputSpec([3])], expected=X * 2)


def doubled_if_the_length_is_a_number(x):
    length = x.shape[0]
    return x * 2 if isinstance(length, int) or paddle.is_tensor(length) else x * 3


def test_dynamic_length_is_an_int_or_a_tensor(parity):
    parity(doubled_if_the_length_is_a_number, X, input_spec=[InputSpec([None])], expected=X * 2)


def doubled_if_the_lengths_match(grid, other):
    return grid * 2 if grid.shape[0] == other.shape[0] else grid * 3


def test_dynamic_lengths_are_compared(parity):
    parity(
        doubled_if_the_lengths_match,
        calls=[(GRID, GRID[:1]), (GRID, GRID * 2)],
        input_spec=[InputSpec([None, 3]), InputSpec([None, 3])],
        expected=[GRID * 3, GRID * 2],
    )


def times_the_numpy_mean(x):
    return x * float(x.numpy().mean())


def test_numpy_method_that_a_tensor_shares(parity):
    parity(times_the_numpy_mean, X, grad=False, expected=X * X.mean())


def times_the_biased_std(x):
    return x * x.std(unbiased=False)


def test_std_with_the_default_of_numpy(parity):
    parity(times_the_biased_std, X, grad=False, expected=X * X.std())


GAIN = np.float32(2.5)


def global_numpy_scalar_times_a_tensor(x):
    return GAIN * x


def test_numpy_scalar_is_made_outside(parity):
    parity(global_numpy_scalar_times_a_tensor, X, grad=False, expected=X * 2.5)


def plus_a_converted_array(x):
    return x + paddle.to_tensor(np.array([1, 2, 3], "float32"))


def test_array_becomes_a_tensor_before_it_is_added(parity):
    parity(plus_a_converted_array, X, expected=X + np.array([1, 2, 3], "float32"))


def logs_to_its_argument(x, log):
    log.append(x * 2)
    return x * 3


@pytest.mark.modes("ast", "sot")
def test_caller_sees_what_was_logged(parity):
    parity(logs_to_its_argument, X, [], grad=False, expected=X * 3)


def returns_a_longer_log(x, log):
    log = list(log)
    log.append(x * 2)
    return x * 3, log


def test_longer_list_is_returned(parity):
    parity(returns_a_longer_log, X, [], expected=(X * 3, [X * 2]))


def returns_a_changed_batch(batch):
    batch = dict(batch)
    batch["x"] = batch["x"] * 2
    return batch


def test_copy_of_a_dict_argument_is_changed(parity):
    parity(returns_a_changed_batch, {"x": X}, expected={"x": X * 2})


def branch_assigns_a_dict_item(x):
    found = {"value": x * 2}
    if x.sum() > 0:
        found["value"] = x + 1
    return found["value"]


def test_branch_assigns_a_dict_item(parity):
    parity(branch_assigns_a_dict_item, calls=EITHER_SIGN, expected=[X + 1, X * -2])


def branch_writes_through_the_same_name(x):
    found = [x * 2]
    if x.sum() > 0:
        found[0] = x + 1
    return found[0]


def test_branch_writes_through_the_same_name(parity):
    parity(branch_writes_through_the_same_name, calls=EITHER_SIGN, expected=[X + 1, X * -2])


def branch_pops(x):
    parts = [x * 2, x + 1]
    if x.sum() > 0:
        parts.pop()
    return paddle.concat(parts)


def test_item_popped_in_a_branch_is_gone(parity):
    parity(branch_pops, X, grad=False, expected=X * 2)


def branch_appends_then_joins(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x + 1)
    return paddle.concat(parts)


def test_items_appended_in_a_branch_are_joined(parity):
    parity(
        branch_appends_then_joins,
        calls=EITHER_SIGN,
        grad=False,
        expected=[np.concatenate([X * 2, X + 1]), X * -2],
    )


def branch_chooses_what_to_join(x):
    if x.sum() > 0:
        result = x * 2
    else:
        result = paddle.concat([x * 2, x + 1])
    return result


def test_each_branch_joins_its_own_items(parity):
    parity(
        branch_chooses_what_to_join,
        calls=EITHER_SIGN,
        expected=[X * 2, np.concatenate([X * -2, 1 - X])],
    )


def stacked_doublings(x, count):
    parts = []
    for _ in range(count):
        x = x * 2
        parts.append(x)
    return paddle.stack(parts)


def test_python_loop_appends(parity):
    parity(stacked_doublings, X, 4, expected=np.stack([X * 2, X * 4, X * 8, X * 16]))


@pytest.mark.modes("ast", "sot")
def test_gradient_of_a_cell_wrapped_in_rnn(parity):
    parity(nn.RNN(nn.LSTMCell(2, 2)), STEPS)


@pytest.mark.modes("ast", "sot")
def test_cell_wrapped_in_rnn_runs_forward(parity):
    parity(nn.RNN(nn.LSTMCell(2, 2)), STEPS, grad=False)


class Unrolled(nn.Layer):
    def __init__(self):
        super().__init__()
        self.cell = nn.LSTMCell(2, 2)

    def forward(self, steps):
        outputs, state = [], None
        for i in range(steps.shape[1]):
            output, state = self.cell(steps[:, i], state)
            outputs.append(output)
        return paddle.stack(outputs, axis=1)


@pytest.mark.modes("ast", "sot")
def test_gradient_of_a_cell_in_a_python_loop(parity):
    parity(Unrolled(), STEPS)


def returns_its_counter(x):
    count = paddle.zeros([])
    while count < 3:
        count = count + 1
    return x * 2, count


@pytest.mark.modes("ast", "sot")
def test_gradient_beside_a_loop_counter(parity):
    parity(returns_its_counter, X, expected=(X * 2, np.array(3, "float32")))


def returns_its_counter_beside_a_tanh(x):
    count = paddle.zeros([])
    while count < 3:
        count = count + 1
    return paddle.tanh(x), count


@pytest.mark.modes("ast", "sot")
def test_gradient_of_tanh_beside_a_loop_counter(parity):
    parity(returns_its_counter_beside_a_tanh, X)


def returns_its_counter_detached(x):
    count = paddle.zeros([])
    while count < 3:
        count = count + 1
    return x * 2, count.detach()


@pytest.mark.modes("ast", "sot")
def test_gradient_beside_a_detached_loop_counter(parity):
    parity(returns_its_counter_detached, X, expected=(X * 2, np.array(3, "float32")))


def deep_copy_of_numbers(x):
    clone = copy.deepcopy({"gain": 2})
    return x * clone["gain"]


def test_deep_copy_of_numbers(parity):
    parity(deep_copy_of_numbers, X, expected=X * 2)


def clones_each_tensor(x):
    found = {"value": x * 2}
    clone = {key: value.clone() for key, value in found.items()}
    return clone["value"] + 1


def test_each_tensor_of_a_dict_is_cloned(parity):
    parity(clones_each_tensor, X, grad=False, expected=X * 2 + 1)


def reads_mixed_keys(x):
    found = {1: x * 2, "one": x + 1}
    return found[1] + found["one"]


def test_dict_with_mixed_keys_stays_inside(parity):
    parity(reads_mixed_keys, X, expected=X * 3 + 1)


def returns_string_keys(x):
    return {"1": x * 2, "one": x * 3}


def test_dict_with_string_keys_is_returned(parity):
    parity(returns_string_keys, X, expected={"1": X * 2, "one": X * 3})


def fills_a_dict_keyed_by_tensors(x, y):
    gains = {}
    gains[x] = 2
    gains[y] = 5
    return x * gains[y]


@pytest.mark.modes("ast", "sot")
def test_tensor_keys_are_added_one_by_one(parity):
    parity(fills_a_dict_keyed_by_tensors, X, Y, expected=X * 5)


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", paddle.zeros([1]))


class CounterNamedFirst(Counter):
    def forward(self, x):
        before = self.seen
        self.seen = self.seen + 1
        return x + before


@pytest.mark.modes("ast", "sot")
def test_name_keeps_the_old_value_of_a_buffer(parity):
    parity(CounterNamedFirst(), calls=THRICE, expected=[X, X + 1, X + 2])


class CounterUsedFirst(Counter):
    def forward(self, x):
        y = x + self.seen
        self.seen = self.seen + 1
        return y


@pytest.mark.modes("ast", "sot")
def test_old_value_of_a_buffer_is_used_first(parity):
    parity(CounterUsedFirst(), calls=THRICE, expected=[X, X + 1, X + 2])


class CounterWrittenBack(Counter):
    def forward(self, x):
        seen = self.seen.clone()
        seen[0] = seen[0] + 1
        self.seen = seen
        return x * self.seen


@pytest.mark.modes("ast", "sot")
def test_item_is_written_to_a_clone_of_the_buffer(parity):
    parity(CounterWrittenBack(), calls=THRICE, grad=False, expected=[X, X * 2, X * 3])


class CounterAssignedInside(Counter):
    def forward(self, x):
        if x.sum() > 0:
            self.seen = self.seen + 1
        return x * self.seen


@pytest.mark.modes("ast", "sot")
def test_buffer_is_assigned_inside_the_branch(parity):
    parity(CounterAssignedInside(), calls=[(X,), (-X,), (X,)], expected=[X, -X, X * 2])


class CounterAssignedAfter(Counter):
    def forward(self, x):
        seen = self.seen
        if x.sum() > 0:
            seen = seen + 1
        self.seen = seen
        return x * self.seen


@pytest.mark.modes("ast", "sot")
def test_buffer_is_assigned_after_the_branch(parity):
    parity(CounterAssignedAfter(), calls=[(X,), (-X,), (X,)], expected=[X, -X, X * 2])


OFFSET = paddle.to_tensor([10.0, 20.0, 30.0])


def plus_a_global_tensor(x):
    return x + OFFSET


def test_function_reads_a_global_tensor(parity):
    parity(plus_a_global_tensor, X, expected=X + np.array([10, 20, 30], "float32"))


class ShiftedByAGlobal(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)

    def forward(self, x):
        return self.linear(x + OFFSET)


def test_layer_with_weights_reads_a_global_tensor(parity):
    parity(ShiftedByAGlobal(), X)


class ShiftedByABuffer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("offset", paddle.to_tensor([10.0, 20.0, 30.0]))

    def forward(self, x):
        return x + self.offset


def test_tensor_is_a_buffer_of_the_saved_layer(parity):
    parity(ShiftedByABuffer(), X, expected=X + np.array([10, 20, 30], "float32"))
