"""What must be noticed when it changes between calls, and InputSpec."""

import math

import numpy as np
import paddle
from paddle import nn
from paddle.static import InputSpec

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
INTS = np.array([7, -3, 4], "int64")


def centred(x):
    return x - x.sum() / x.shape[0]


def test_length_changes(parity):
    parity(centred, calls=[(X,), (X[:2],), (X[:1],), (X,)])


def test_rank_changes(parity):
    parity(centred, calls=[(X,), (GRID,)])


def test_dtype_changes(parity):
    parity(centred, calls=[(X,), (X.astype("float64"),)])


def many_lengths_reach_a_reshape(x):
    return x.reshape([x.shape[0] // 2, 2]) * x.shape[0]


def test_many_lengths_reach_a_reshape(parity):
    parity(
        many_lengths_reach_a_reshape,
        calls=[(np.arange(size, dtype="float32"),) for size in (2, 4, 6, 8, 10, 12, 4)],
    )


def scaled(x, gain):
    return x * gain


def test_python_int_changes_many_times(parity):
    parity(scaled, calls=[(X, gain) for gain in (2, 3, 4, 5, 6, 7, 0)])


def test_python_float_changes_many_times(parity):
    parity(scaled, calls=[(X, gain) for gain in (0.1, 0.2, 0.3, 0.4, 0.5, 0.6)])


def test_python_int_becomes_an_equal_float(parity):
    parity(scaled, calls=[(INTS, 1), (INTS, 1.0)])


def test_python_ints_with_equal_hashes(parity):
    parity(scaled, calls=[(X, -1), (X, -2)])


def test_number_becomes_a_tensor(parity):
    parity(scaled, calls=[(X, 2.0), (X, Y)])


def sign_of_zero_changes(x, zero):
    return x * math.copysign(1.0, zero)


def test_sign_of_zero_changes(parity):
    parity(sign_of_zero_changes, calls=[(X, 0.0), (X, -0.0)])


def list_argument_grows(parts):
    return paddle.concat(parts) * 2


def test_list_argument_grows(parity):
    parity(list_argument_grows, calls=[([X],), ([X, Y],)])


def list_becomes_a_tuple(parts):
    return parts[0] * 2 if isinstance(parts, list) else parts[0] + 1


def test_list_becomes_a_tuple(parity):
    parity(list_becomes_a_tuple, calls=[([X],), ((X,),)])


def function_argument_changes(x, act):
    return act(x)


def test_function_argument_changes(parity):
    parity(function_argument_changes, calls=[(X, paddle.tanh), (X, paddle.exp)])


def optional_tensor_appears(x, mask):
    return x * 2 if mask is None else x * mask


def test_optional_tensor_appears(parity):
    parity(optional_tensor_appears, calls=[(X, None), (X, Y), (X, None)])


GAIN = 2


def set_gain(_):
    global GAIN
    GAIN = 5


def global_number_changes(x):
    return x * GAIN


def test_global_number_changes(parity):
    parity(global_number_changes, calls=[(X,), set_gain, (X,)])


OPTIONS = {"gain": 2}


def global_dict_changes(x):
    return x * OPTIONS["gain"]


def test_global_dict_changes(parity):
    parity(global_dict_changes, calls=[(X,), lambda _: OPTIONS.update(gain=5), (X,)])


BIAS = paddle.to_tensor([1.0, 2.0, 3.0])


def shifted_by_a_global(x):
    return x + BIAS


def rebind_bias(_):
    global BIAS
    BIAS = paddle.to_tensor([7.0, 8.0, 9.0])


def test_global_tensor_is_rebound(parity):
    parity(shifted_by_a_global, calls=[(X,), rebind_bias, (X,)])


def test_global_tensor_is_overwritten(parity):
    parity(shifted_by_a_global, calls=[(X,), lambda _: BIAS.set_value(Y), (X,)])


TABLE = np.ones(3, "float32")


def global_array_is_overwritten(x):
    return x * paddle.to_tensor(TABLE)


def test_global_array_is_overwritten(parity):
    parity(global_array_is_overwritten, calls=[(X,), lambda _: TABLE.fill(4), (X,)])


class Config:
    def __init__(self):
        self.gain = 2


CONFIG = Config()


def attribute_of_an_argument_changes(x, config):
    return x * config.gain


def test_attribute_of_an_argument_changes(parity):
    parity(
        attribute_of_an_argument_changes,
        calls=[(X, CONFIG), lambda _: setattr(CONFIG, "gain", 5), (X, CONFIG)],
    )


def default_dtype_changes(x):
    return x * 2, paddle.ones([2])


def use(dtype):
    return lambda _: paddle.set_default_dtype(dtype)


def test_default_dtype_changes(parity):
    parity(default_dtype_changes, calls=[(X,), use("float64"), (X,), use("float32")])


class Head(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 2)
        self.act = nn.Tanh()
        self.gain = 2

    def forward(self, x):
        y = self.act(self.linear(x)) * self.gain
        return y + 1 if self.training else y


def test_layer_attribute_changes(parity):
    parity(Head(), calls=[(X,), lambda net: setattr(net, "gain", 5), (X,)])


def test_sublayer_is_replaced(parity):
    parity(Head(), calls=[(X,), lambda net: setattr(net, "act", nn.ReLU()), (X,)])


def test_train_becomes_eval_and_back(parity):
    parity(Head(), calls=[(X,), lambda net: net.eval(), (X,), lambda net: net.train(), (X,)])


def test_weight_is_overwritten(parity):
    parity(Head(), calls=[(X,), lambda net: net.linear.weight.set_value(GRID.T), (X,)])


def freeze(net):
    net.linear.weight.stop_gradient = True


def thaw(net):
    net.linear.weight.stop_gradient = False


def test_weight_is_frozen(parity):
    parity(Head(), calls=[(X,), freeze, (X,)])


def test_weight_is_thawed(parity):
    parity(Head(), calls=[freeze, (X,), thaw, (X,)])


def test_only_a_sublayer_goes_to_eval(parity):
    parity(nn.Sequential(nn.BatchNorm1D(3)), calls=[(GRID,), lambda net: net[0].eval(), (GRID,)])


def test_sequential_gains_a_layer(parity):
    parity(
        nn.Sequential(nn.Tanh()),
        calls=[(X,), lambda net: net.add_sublayer("last", nn.ReLU()), (X,)],
    )


def flattened(grid):
    return grid.reshape([grid.shape[0] * grid.shape[1]]) * 2


def test_spec_with_a_dynamic_batch(parity):
    parity(flattened, calls=[(GRID,), (GRID[:1],)], input_spec=[InputSpec([None, 3])])


def test_spec_with_two_dynamic_dimensions(parity):
    parity(flattened, calls=[(GRID,), (GRID.T,)], input_spec=[InputSpec([None, None])])


def spec_for_a_dict_of_tensors(batch):
    return batch["x"] - batch["y"]


def test_spec_for_a_dict_of_tensors(parity):
    parity(
        spec_for_a_dict_of_tensors,
        {"x": X, "y": Y},
        input_spec=[{"x": InputSpec([None]), "y": InputSpec([None])}],
    )


def spec_leaves_a_default_alone(x, gain=3):
    return x * gain


def test_spec_leaves_a_default_alone(parity):
    parity(spec_leaves_a_default_alone, X, input_spec=[InputSpec([None])])


def dynamic_shape_is_unpacked(grid):
    rows, columns = grid.shape
    return paddle.ones([columns, rows]) * grid.T


def test_dynamic_shape_is_unpacked(parity):
    parity(dynamic_shape_is_unpacked, GRID, input_spec=[InputSpec([None, 3])])


def dynamic_shape_is_sliced_and_listed(grid):
    return paddle.zeros(list(grid.shape[:1]) + [2]) + grid[:, :2]


def test_dynamic_shape_is_sliced_and_listed(parity):
    parity(dynamic_shape_is_sliced_and_listed, GRID, input_spec=[InputSpec([None, 3])])


def dynamic_size_of_a_tensor(grid):
    return grid.sum() / grid.size


def test_dynamic_size_of_a_tensor(parity):
    parity(dynamic_size_of_a_tensor, GRID, input_spec=[InputSpec([None, 3])])


def dynamic_dimension_is_squeezed(grid):
    return grid.squeeze(0) * 2


def test_dynamic_dimension_is_squeezed(parity):
    parity(dynamic_dimension_is_squeezed, GRID[:1], input_spec=[InputSpec([None, 3])])


def dynamic_shape_is_compared(grid, other):
    return grid * 2 if grid.shape == other.shape else grid + 1


def test_dynamic_shape_is_compared(parity):
    parity(
        dynamic_shape_is_compared,
        GRID,
        GRID[:1],
        input_spec=[InputSpec([None, 3]), InputSpec([None, 3])],
    )
