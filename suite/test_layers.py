"""Layers: buffers, shared parameters, hooks and containers."""

import numpy as np
import paddle
import pytest
from paddle import nn

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]
THRICE = [(X,), (X,), (X,)]


IMAGE = np.linspace(0, 1, 32, dtype="float32").reshape(1, 2, 4, 4)


class Counter(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("seen", paddle.zeros([1]))

    def forward(self, x):
        self.seen = self.seen + 1
        return x * self.seen


def test_reassigned_buffer_keeps_counting(parity):
    parity(Counter(), calls=THRICE)


class CounterInPlace(Counter):
    def forward(self, x):
        self.seen.add_(paddle.ones([1]))
        return x * self.seen


def test_buffer_changed_in_place_keeps_counting(parity):
    parity(CounterInPlace(), calls=THRICE, grad=False)


class CounterByIndex(Counter):
    def forward(self, x):
        self.seen[0] = self.seen[0] + 1
        return x * self.seen


def test_buffer_written_by_index_keeps_counting(parity):
    parity(CounterByIndex(), calls=THRICE, grad=False)


class CounterOfPositives(Counter):
    def forward(self, x):
        if x.sum() > 0:
            self.seen = self.seen + 1
        return x * self.seen


def test_buffer_reassigned_in_a_tensor_branch(parity):
    parity(CounterOfPositives(), calls=[(X,), (-X,), (X,)])


class CounterReadFirst(Counter):
    def forward(self, x):
        before = self.seen
        self.seen = self.seen + 1
        return x + before


def test_old_buffer_is_kept_by_another_name(parity):
    parity(CounterReadFirst(), calls=THRICE)


class Previous(nn.Layer):
    def __init__(self):
        super().__init__()
        self.previous = None

    def forward(self, x):
        y = x * 2 if self.previous is None else x - self.previous
        self.previous = x.detach() * 1
        return y


@pytest.mark.modes("ast", "sot")
def test_tensor_attribute_carries_over(parity):
    parity(Previous(), calls=[(X,), (Y,)])


class Unsaved(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("table", paddle.to_tensor(Y), persistable=False)

    def forward(self, x):
        return x * self.table


def test_buffer_that_is_not_persistable(parity):
    parity(Unsaved(), X)


@pytest.mark.static
def test_batch_norm_updates_its_statistics(parity):
    parity(nn.BatchNorm1D(3), calls=[(GRID,), (GRID * 2,)])


def test_dropout_is_off_in_eval(parity):
    parity(nn.Sequential(nn.Linear(3, 3), nn.Dropout(0.5)), calls=[lambda net: net.eval(), (X,)])


class Twice(nn.Layer):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(3, 3)

    def forward(self, x):
        return self.linear(paddle.tanh(self.linear(x)))


@pytest.mark.static
def test_one_sublayer_is_called_twice(parity):
    parity(Twice(), GRID)


class Tied(nn.Layer):
    def __init__(self):
        super().__init__()
        self.first, self.second = nn.Linear(3, 3), nn.Linear(3, 3)
        self.second.weight = self.first.weight

    def forward(self, x):
        return self.second(paddle.tanh(self.first(x)))


@pytest.mark.static
def test_two_sublayers_share_a_weight(parity):
    parity(Tied(), GRID)


class TiedEmbedding(nn.Layer):
    def __init__(self):
        super().__init__()
        self.embedding = nn.Embedding(5, 3, padding_idx=0)

    def forward(self, ids):
        return paddle.matmul(self.embedding(ids), self.embedding.weight, transpose_y=True)


@pytest.mark.static
def test_embedding_is_also_the_output_weight(parity):
    parity(TiedEmbedding(), np.array([1, 0, 4, 1]))


def test_sparse_embedding_gradient(parity):
    parity(nn.Embedding(5, 3, sparse=True), np.array([1, 4, 1]))


class Experts(nn.Layer):
    def __init__(self):
        super().__init__()
        self.experts = nn.LayerList([nn.Linear(3, 3) for _ in range(3)])

    def forward(self, x):
        return self.experts[0](x) if x.sum() > 0 else self.experts[-1](x)


def test_tensor_branch_chooses_a_sublayer(parity):
    parity(Experts(), calls=EITHER_SIGN)


class Tail(Experts):
    def forward(self, x):
        for number, expert in enumerate(self.experts[1:]):
            x = expert(x) + number
        return x


@pytest.mark.static
def test_slice_of_a_layer_list(parity):
    parity(Tail(), GRID)


class Routed(Experts):
    def forward(self, x):
        return self.experts[int(x.argmax())](x)


def test_layer_list_indexed_by_the_data(parity):
    parity(Routed(), calls=EITHER_SIGN)


class Recurrent(Twice):
    def forward(self, x, count):
        for _ in range(count):
            x = paddle.tanh(self.linear(x))
        return x


def test_sublayer_in_a_tensor_loop(parity):
    parity(Recurrent(), GRID, COUNT)


class Penalised(Twice):
    def forward(self, x):
        return self.linear(x).sum() + sum((p * p).sum() for p in self.parameters())


def test_forward_walks_its_parameters(parity):
    parity(Penalised(), GRID)


class Clamped(Twice):
    def forward(self, x):
        self.linear.weight.set_value(self.linear.weight.clip(-0.1, 0.1))
        return self.linear(x)


@pytest.mark.modes("ast", "sot")
def test_forward_overwrites_a_weight(parity):
    parity(Clamped(), GRID)


class Heads(nn.Layer):
    def __init__(self):
        super().__init__()
        self.heads = nn.LayerDict({"score": nn.Linear(3, 1), "box": nn.Linear(3, 4)})

    def forward(self, x):
        return {name: head(x) for name, head in self.heads.items()}


@pytest.mark.static
def test_layer_dict_gives_a_dict(parity):
    parity(Heads(), GRID)


class Improvised(nn.Layer):
    def forward(self, x):
        return nn.Softmax(axis=-1)(x)


def test_layer_built_in_forward(parity):
    parity(Improvised(), GRID)


def doubled_input(layer, inputs):
    return (inputs[0] * 2,)


def shifted_output(layer, inputs, output):
    return output + 1


def test_pre_hook_on_the_outer_layer(parity):
    net = Twice()
    net.register_forward_pre_hook(doubled_input)
    parity(net, GRID)


def test_post_hook_on_the_outer_layer(parity):
    net = Twice()
    net.register_forward_post_hook(shifted_output)
    parity(net, GRID)


def test_hooks_on_a_sublayer(parity):
    net = Twice()
    net.linear.register_forward_pre_hook(doubled_input)
    net.linear.register_forward_post_hook(shifted_output)
    parity(net, GRID)


def test_hook_added_between_calls(parity):
    parity(
        Twice(),
        calls=[(GRID,), lambda net: net.linear.register_forward_post_hook(shifted_output), (GRID,)],
    )


@pytest.mark.modes("ast", "sot")
def test_gradient_hook_on_a_parameter(parity):
    net = Twice()
    net.linear.weight.register_hook(lambda grad: grad * 10)
    parity(net, GRID)


def test_weight_norm(parity):
    parity(nn.Sequential(nn.utils.weight_norm(nn.Linear(3, 2))), GRID)


def test_function_closes_over_a_layer(parity):
    linear = nn.Linear(3, 2)

    def squashed(x):
        return paddle.tanh(linear(x))

    parity(squashed, GRID)


def ramp_convolution():
    weight = np.linspace(-1, 1, 54, dtype="float32").reshape(3, 2, 3, 3)
    return nn.Conv2D(2, 3, 3, padding=1, weight_attr=nn.initializer.Assign(weight))


@pytest.mark.static
def test_convolution_then_nearest_upsampling(parity):
    parity(nn.Sequential(ramp_convolution(), nn.Upsample(scale_factor=2, mode="nearest")), IMAGE)


@pytest.mark.static
def test_convolution_then_upsampling_to_a_size(parity):
    parity(nn.Sequential(ramp_convolution(), nn.Upsample(size=[6, 6], mode="bilinear")), IMAGE)


@pytest.mark.static
def test_convolution_then_pooling(parity):
    parity(nn.Sequential(ramp_convolution(), nn.MaxPool2D(2, stride=2)), IMAGE)


def test_convolution_then_batch_norm_at_two_sizes(parity):
    parity(
        nn.Sequential(ramp_convolution(), nn.BatchNorm2D(3), nn.ReLU()),
        calls=[(IMAGE,), (IMAGE[:, :, :3],)],
    )
