"""Classes, dataclasses, named tuples, super and properties."""

import dataclasses
import enum
import functools
import sys
import types
import typing

import numpy as np
import paddle
import pytest
from paddle import nn

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]
THRICE = [(X,), (X,), (X,)]


@dataclasses.dataclass
class Box:
    low: object
    high: object = 5.0

    def width(self):
        return self.high - self.low


def dataclass_built_inside(x):
    return Box(x).width()


def test_dataclass_built_inside(parity):
    parity(dataclass_built_inside, X)


def dataclass_is_returned(x):
    return Box(x * 2, x + 1)


@pytest.mark.modes("ast", "sot")
def test_dataclass_is_returned(parity):
    parity(dataclass_is_returned, X)


def dataclass_is_replaced(x):
    return dataclasses.replace(Box(x), high=x * 3).width()


def test_dataclass_is_replaced(parity):
    parity(dataclass_is_replaced, X)


def dataclass_field_written_in_a_branch(x):
    box = Box(x * 1, x * 3)
    if x.sum() > 0:
        box.low = x - 10
    return box.width()


def test_dataclass_field_written_in_a_branch(parity):
    parity(dataclass_field_written_in_a_branch, calls=EITHER_SIGN)


def dataclass_argument(box):
    return box.width() * 2


@pytest.mark.modes("ast", "sot")
def test_dataclass_argument_with_new_tensors(parity):
    boxes = [Box(paddle.to_tensor(low), paddle.to_tensor(Y)) for low in (X, -X)]
    parity(dataclass_argument, calls=[(box,) for box in boxes])


@dataclasses.dataclass(frozen=True, slots=True)
class Settings:
    gain: float


def frozen_dataclass_argument(x, settings):
    return x * settings.gain


def test_frozen_dataclass_argument(parity):
    parity(frozen_dataclass_argument, calls=[(X, Settings(2.0)), (X, Settings(3.0))])


@dataclasses.dataclass
class Centred:
    values: object

    def __post_init__(self):
        self.values = self.values - self.values.mean()


def post_init_runs(x):
    return Centred(x).values


def test_post_init_runs(parity):
    parity(post_init_runs, X)


class Pair(typing.NamedTuple):
    left: object
    right: object


def named_tuple_is_returned(x):
    return Pair(x * 2, x + 1)


def test_named_tuple_is_returned(parity):
    parity(named_tuple_is_returned, X)


def named_tuple_argument(pair):
    return pair.left - pair[1] * 2


def test_named_tuple_argument(parity):
    parity(named_tuple_argument, Pair(X, Y))


def named_tuple_chosen_by_a_branch(x):
    pair = Pair(x * 2, x + 1)
    if x.sum() > 0:
        pair = pair._replace(left=x * x)
    return pair.left - pair.right


def test_named_tuple_chosen_by_a_branch(parity):
    parity(named_tuple_chosen_by_a_branch, calls=EITHER_SIGN)


class Reduction(enum.Enum):
    SUM = 1
    MAX = 2


def enum_argument(x, reduction):
    return x.sum() if reduction is Reduction.SUM else x.max()


def test_enum_argument(parity):
    parity(enum_argument, calls=[(X, Reduction.SUM), (X, Reduction.MAX)])


def namespace_written_in_a_tensor_loop(x, count):
    state = types.SimpleNamespace(total=x * 1)
    for _ in range(count):
        state.total = state.total * 2
    return state.total


def test_namespace_written_in_a_tensor_loop(parity):
    parity(namespace_written_in_a_tensor_loop, X, COUNT)


class Meter:
    scale = 2

    def __init__(self, total):
        self.total = total

    def add(self, x):
        self.total = self.total + x

    @property
    def scaled(self):
        return self.total * self.scale

    @scaled.setter
    def scaled(self, value):
        self.total = value / self.scale

    @property
    def size(self):
        return self.total if self.total.sum() > 0 else -self.total

    @functools.cached_property
    def first_total(self):
        return self.total * 1

    @classmethod
    def from_double(cls, x):
        return cls(x * cls.scale)

    @staticmethod
    def squash(x):
        return paddle.tanh(x)


def method_changes_its_object(x):
    meter = Meter(x)
    meter.add(x * x)
    return meter.total


def test_method_changes_its_object(parity):
    parity(method_changes_its_object, X)


def method_changes_its_object_in_a_branch(x):
    meter = Meter(x * 1)
    if x.sum() > 0:
        meter.add(x * x)
    return meter.total


def test_method_changes_its_object_in_a_branch(parity):
    parity(method_changes_its_object_in_a_branch, calls=EITHER_SIGN)


def property_getter_and_setter(x):
    meter = Meter(x)
    meter.scaled = meter.scaled + 1
    return meter.total


def test_property_getter_and_setter(parity):
    parity(property_getter_and_setter, X)


def property_branches_on_a_tensor(x):
    return Meter(x * 2).size


def test_property_branches_on_a_tensor(parity):
    parity(property_branches_on_a_tensor, calls=EITHER_SIGN)


def cached_property_keeps_its_first_value(x):
    meter = Meter(x)
    before = meter.first_total
    meter.add(x)
    return before + meter.first_total


def test_cached_property_keeps_its_first_value(parity):
    parity(cached_property_keeps_its_first_value, X)


def class_and_static_methods(x):
    return Meter.squash(Meter.from_double(x).total)


def test_class_and_static_methods(parity):
    parity(class_and_static_methods, X)


def object_is_returned(x):
    return Meter(x * 2)


@pytest.mark.modes("ast", "sot")
def test_object_is_returned(parity):
    parity(object_is_returned, X)


def attributes_by_name(x):
    meter = Meter(x)
    setattr(meter, "extra", x * 2)
    return getattr(meter, "extra") + getattr(meter, "absent", 1) + hasattr(meter, "absent")


def test_attributes_by_name(parity):
    parity(attributes_by_name, X)


class Signed:
    def __init__(self, x):
        if x.sum() > 0:
            self.value = x * 2
        else:
            self.value = x + 1


def constructor_branches_on_a_tensor(x):
    return Signed(x).value


def test_constructor_branches_on_a_tensor(parity):
    parity(constructor_branches_on_a_tensor, calls=EITHER_SIGN)


class Vector:
    def __init__(self, data):
        self.data = data

    def __add__(self, other):
        return Vector(self.data + 2 * other.data)

    def __rmul__(self, gain):
        return Vector(self.data * gain)

    def __getitem__(self, index):
        return self.data[index] * 10

    def __len__(self):
        return 2

    def __bool__(self):
        return False

    def __iter__(self):
        return iter([self.data, self.data * 2])

    def __call__(self, x):
        return self.data * x


def overloaded_operators(x, y):
    return (Vector(x) + 3 * Vector(y)).data


def test_overloaded_operators(parity):
    parity(overloaded_operators, X, Y)


def own_getitem_and_len(x):
    vector = Vector(x)
    return vector[len(vector)]


def test_own_getitem_and_len(parity):
    parity(own_getitem_and_len, X)


def own_truth_value(x):
    return x * 2 if Vector(x) else x + 1


def test_own_truth_value(parity):
    parity(own_truth_value, X)


def own_iterator_beats_getitem(x):
    total = x * 0
    for part in Vector(x):
        total = total + part
    return total


def test_own_iterator_beats_getitem(parity):
    parity(own_iterator_beats_getitem, X)


def callable_object(x):
    return Vector(x * 2)(x)


def test_callable_object(parity):
    parity(callable_object, X)


def class_defined_inside(x):
    class Scaler:
        gain = 3

        def apply(self, y):
            return y * self.gain + x

    return Scaler().apply(x)


def test_class_defined_inside(parity):
    parity(class_defined_inside, X)


class Doubler(nn.Layer):
    def forward(self, x):
        return x * 2


class Shifted(Doubler):
    def forward(self, x):
        return super().forward(x) + 1


def test_super_without_arguments(parity):
    parity(Shifted(), X)


class Squared(Doubler):
    def forward(self, x):
        return super(Squared, self).forward(x * x)


def test_super_with_arguments(parity):
    parity(Squared(), X)


class Diamond(Shifted, Squared):
    def forward(self, x):
        return super().forward(x) * 3


def test_super_follows_the_method_order(parity):
    # AST recurses without end here, and takes many seconds to reach the usual limit.
    sys.setrecursionlimit(300)
    parity(Diamond(), X)


class Gated(Doubler):
    def forward(self, x):
        if x.sum() > 0:
            x = super().forward(x)
        return x + 1


def test_super_inside_a_tensor_branch(parity):
    parity(Gated(), calls=EITHER_SIGN)


class Secretive(nn.Layer):
    def __init__(self):
        super().__init__()
        self.__gain = 3

    def forward(self, x):
        return x * self.__gain


def test_private_name_is_mangled(parity):
    parity(Secretive(), X)


class Counting(nn.Layer):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


@pytest.mark.modes("ast", "sot")
def test_attribute_counts_the_calls(parity):
    parity(Counting(), calls=THRICE)
