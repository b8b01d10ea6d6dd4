"""Examples, near misses and ways round for causes in functions, classes, exceptions and print."""

import dataclasses
import functools
import re
import sys
import types
import typing

import numpy as np
import paddle
import pytest
from paddle import nn

pytestmark = pytest.mark.full

X = np.float32([1, 2])


def print_one_joined_tensor(x):
    print(paddle.concat([x, x * 2]))
    return x * 3


def test_joined_tensors_print_in_order(capfd):
    converted = paddle.jit.to_static(print_one_joined_tensor)
    for _ in range(500):
        converted(paddle.to_tensor([11, 12]))
        assert re.search(r"\[11[.0,]* 12[.0,]* 22[.0,]* 24[.0]*\]", capfd.readouterr().out)


def print_with_a_label(x):
    paddle.static.Print(x, message="seen")
    return x * 3


@pytest.mark.modes("ast")
def test_static_print_shows_its_label_on_each_call(capfd):
    converted = paddle.jit.to_static(print_with_a_label, full_graph=True)
    for _ in range(2):
        converted(paddle.to_tensor([11, 12]))
        assert re.search(r"seen.*\[11[.0,]* 12[.0]*\]", capfd.readouterr().out, re.DOTALL)


@functools.lru_cache
def cached_tensor(size):
    return paddle.arange(size).astype("float32")


def add_a_cached_tensor(x):
    return x + cached_tensor(2)


def test_cached_tensor_serves_one_shape(parity):
    def clear(_):
        cached_tensor.cache_clear()

    parity(add_a_cached_tensor, calls=[clear, (X,), (X * 2,), clear])


@functools.lru_cache
def cached_array(size):
    return np.arange(size, dtype="float32")


def add_a_cached_array(x):
    return x + paddle.to_tensor(cached_array(2))


def test_cached_array_serves_two_shapes(parity):
    parity(
        add_a_cached_array,
        calls=[(X,), (np.float32([[5, 6]]),)],
        expected=[np.float32([1, 3]), np.float32([[5, 7]])],
    )


def return_the_check(x):
    return x * 2, x.sum() > 0


def test_check_is_returned_as_an_output(parity):
    parity(
        return_the_check,
        calls=[(X,), (-X,)],
        expected=[(X * 2, np.array(True)), (X * -2, np.array(False))],
    )


def assert_a_positive_sum(x):
    assert x.sum() > 0
    return x * 2


def test_caller_catches_a_failed_tensor_assert():
    converted = paddle.jit.to_static(assert_a_positive_sum)
    assert converted(paddle.to_tensor([1.0])).item() == 2
    with pytest.raises((AssertionError, ValueError)):
        converted(paddle.to_tensor([-1.0]))


def assert_with_a_safe_message(x, names):
    assert not names, f"unexpected names: {names}"
    return x * 2


def test_assert_with_a_safe_message(parity):
    parity(assert_with_a_safe_message, X, [], expected=X * 2)


def raise_under_an_if(x, names):
    if names:
        raise AssertionError(names[0])
    return x * 2


def test_message_under_an_if_is_lazy(parity):
    parity(raise_under_an_if, X, [], expected=X * 2)


def reshape_if_it_fits(x):
    return x.reshape([2, 2]) if x.shape == [4] else x * 2


def test_shape_is_tested_before_a_reshape(parity):
    parity(reshape_if_it_fits, X, expected=X * 2)


def catch_a_bad_index(x):
    try:
        y = x[5]
    except IndexError:
        y = x * 2
    return y


def test_except_handles_an_index_error(parity):
    parity(catch_a_bad_index, X, expected=X * 2)


def raise_for_a_bad_index(x, index):
    if index >= x.shape[0]:
        raise IndexError("no such item")
    return x[index]


def test_own_check_raises_an_index_error(parity):
    parity(raise_for_a_bad_index, X, 5, raises=IndexError)


def return_in_try(x):
    try:
        return x * 2
    except ValueError:
        pass
    return x * 3


def test_return_in_try_ends_the_function(parity):
    parity(return_in_try, X, expected=X * 2)


def return_in_try_and_except(x):
    try:
        return x * 2
    except ValueError:
        return x * 3


def test_try_with_a_return_is_the_last_statement(parity):
    parity(return_in_try_and_except, X, expected=X * 2)


def return_after_try(x):
    try:
        y = x * 2
    except ValueError:
        y = x * 3
    return y


def test_one_return_after_the_try(parity):
    parity(return_after_try, X, expected=X * 2)


def return_after_finally(x):
    try:
        y = x * 2
    finally:
        y = x * 3
    return y


def test_return_after_the_finally(parity):
    parity(return_after_finally, X, expected=X * 3)


def return_before_finally(x):
    try:
        return x * 2
    finally:
        x = x * 3


def test_return_in_the_body_of_try_finally(parity):
    parity(return_before_finally, X, expected=X * 2)


def break_before_else(x):
    for i in range(3):
        try:
            if i == 1:
                break
        except ValueError:
            pass
        else:
            x = x * 2
    return x


def test_break_skips_the_else_of_a_try(parity):
    parity(break_before_else, X, expected=X * 2)


def break_before_the_rest_of_try(x):
    for i in range(3):
        try:
            if i == 1:
                break
            x = x * 2
        except ValueError:
            pass
    return x


def test_break_skips_the_rest_of_a_try(parity):
    parity(break_before_the_rest_of_try, X, expected=X * 2)


def test_decorator_applied_before_conversion(parity):
    def square(x):
        return x * x

    @functools.wraps(square)
    def doubled(x):
        return square(x) * 2

    parity(doubled, X, expected=np.float32([2, 8]))


def times(gain):
    def decorate(function):
        @functools.wraps(function)
        def wrapper(x):
            return function(x) * gain

        return wrapper

    return decorate


@times(2)
@times(3)
def square_under_two_decorators(x):
    return x * x


def test_stacked_decorators_all_use_wraps(parity):
    parity(square_under_two_decorators, X, expected=np.float32([6, 24]))


def doubled_without_wraps(function):
    def wrapper(x):
        return function(x) * 2

    return wrapper


def decorate_inside_without_wraps(x):
    @doubled_without_wraps
    def square(y):
        return y * y

    return square(x)


def test_inner_function_is_decorated_without_wraps(parity):
    parity(decorate_inside_without_wraps, X, expected=np.float32([2, 8]))


SETTINGS = {"level": 1}


def read_the_setting():
    return SETTINGS["level"]


def write_the_setting(x):
    SETTINGS["level"] = 7
    return x * read_the_setting()


def test_callee_sees_a_write_to_a_global_dict(parity):
    parity(write_the_setting, X, expected=X * 7)


class CountsInAnAttribute(nn.Layer):
    def __init__(self):
        super().__init__()
        self.calls = 0

    def forward(self, x):
        self.calls += 1
        return x * self.calls


@pytest.mark.modes("ast", "sot")
def test_attribute_counts_the_first_call(parity):
    parity(CountsInAnAttribute(), X, expected=X)


class CountsInABuffer(nn.Layer):
    def __init__(self):
        super().__init__()
        self.register_buffer("calls", paddle.zeros([1]))

    def forward(self, x):
        calls = self.calls + 1
        paddle.assign(calls, self.calls)
        return x * calls


@pytest.mark.modes("ast", "sot")
def test_buffer_counts_the_calls(parity):
    parity(CountsInABuffer(), calls=[(X,), (X,), (X,)], expected=[X, X * 2, X * 3])


class KeepsItsInput(nn.Layer):
    def forward(self, inputs):
        self.inputs = inputs
        return self.doubled()

    def doubled(self):
        return self.inputs["x"] * 2


@pytest.mark.modes("ast", "sot")
def test_input_is_kept_in_an_attribute(parity):
    parity(KeepsItsInput(), {"x": X}, grad=False)


class ForgetsItsInput(KeepsItsInput):
    def forward(self, inputs):
        self.inputs = inputs
        result = self.doubled()
        del self.inputs
        return result


@pytest.mark.modes("ast", "sot")
def test_attribute_is_deleted_after_the_call(parity):
    parity(ForgetsItsInput(), {"x": X}, grad=False)


class PassesItsInput(nn.Layer):
    def forward(self, inputs):
        return self.doubled(inputs)

    def doubled(self, inputs):
        return inputs["x"] * 2


@pytest.mark.modes("ast", "sot")
def test_input_is_passed_as_an_argument(parity):
    parity(PassesItsInput(), {"x": X}, expected=X * 2, grad=False)


def read_one_local(x):
    gain = 3
    return x * locals()["gain"]


def test_locals_is_read_by_name(parity):
    parity(read_one_local, X, expected=X * 3)


def count_own_locals(x):
    gain = 3
    return x * len([name for name in locals() if not name.startswith("__")])


def test_locals_without_the_added_names(parity):
    parity(count_own_locals, X, expected=X * 2)


def eval_with_a_namespace(x):
    return eval("x * 2", {"x": x}) + x


def test_eval_is_given_its_names(parity):
    parity(eval_with_a_namespace, X, expected=X * 3)


def bump(total):
    return total + 10


def callee_returns_the_value(x):
    total = x * 1
    if x.sum() > 0:
        total = bump(total)
    return total


def test_callee_returns_the_new_value(parity):
    parity(callee_returns_the_value, calls=[(X,), (-X,)], expected=[X + 10, -X])


def test_subject_is_a_closure(parity):
    gain = 3

    def scaled(x):
        return x * gain

    parity(scaled, X, expected=X * 3)


class Scaler(nn.Layer):
    def __init__(self, gain):
        super().__init__()
        self.gain = gain

    def forward(self, x):
        return x * self.gain


def test_layer_holds_the_value_of_a_closure(parity):
    parity(Scaler(3), X, expected=X * 3)


def star_args_left_empty(x, *rest):
    return x * (2 + len(rest))


def test_star_args_receives_nothing(parity):
    parity(star_args_left_empty, X, expected=X * 2)


def parts_in_a_list(parts):
    return parts[0] - parts[-1] * len(parts)


def test_tensors_are_passed_in_one_list(parity):
    parity(parts_in_a_list, [X, X * 3], expected=X * -5)


def call_a_lambda(x):
    return (lambda y: y * 2 + 1)(x)


def test_def_calls_a_lambda(parity):
    parity(call_a_lambda, X, expected=np.float32([3, 5]))


TRIPLE = functools.partial(paddle.scale, scale=3.0)


def call_a_partial(x):
    return TRIPLE(x)


def test_partial_is_made_outside(parity):
    parity(call_a_partial, X, expected=X * 3)


def lambda_and_plain_tuple(x):
    triple = lambda y: paddle.scale(y, scale=3.0)
    pair = (triple(x), x * 2)
    return pair[0] + pair[1]


def test_lambda_and_plain_tuple_are_made_inside(parity):
    parity(lambda_and_plain_tuple, X, expected=X * 5)


class Pair(typing.NamedTuple):
    left: object
    right: object


def unpack_the_argument(pair):
    left, right = pair
    return left - right * 2


def test_named_tuple_argument_is_unpacked(parity):
    parity(unpack_the_argument, Pair(X, X * 3), expected=X * -5)


def named_tuple_in_a_list(x):
    return [Pair(x * 2, x * 3)]


def test_named_tuple_is_returned_in_a_list(parity):
    parity(named_tuple_in_a_list, X, expected=[Pair(X * 2, X * 3)])


def field_after_a_branch(x):
    pair = Pair(x * 2, x * 3)
    if x.sum() > 0:
        x = x * 10
    return pair.left + x


def test_named_tuple_field_is_read_after_a_branch(parity):
    parity(field_after_a_branch, X, expected=X * 12)


def field_before_a_branch(x):
    left = Pair(x * 2, x * 3).left
    if x.sum() > 0:
        x = x * 10
    return left + x


def test_named_tuple_field_is_read_before_a_branch(parity):
    parity(field_before_a_branch, X, expected=X * 12)


def dict_across_a_branch(x):
    pair = {"left": x * 2, "right": x * 3}
    if x.sum() > 0:
        x = x * 10
    return {"left": pair["left"] + x, "right": pair["right"]}


def test_dict_crosses_a_branch_and_is_returned(parity):
    parity(dict_across_a_branch, X, expected={"left": X * 12, "right": X * 3})


def fields_as_a_dict(x):
    return {"total": x * 2}


def test_fields_are_returned_as_a_dict(parity):
    parity(fields_as_a_dict, X, expected={"total": X * 2})


def gain_from_a_namespace(x, options):
    return x * options.gain


def test_namespace_argument(parity):
    parity(gain_from_a_namespace, X, types.SimpleNamespace(gain=3), expected=X * 3)


def gain_from_a_dict(x, options):
    return x * options["gain"]


def test_options_are_passed_as_a_dict(parity):
    parity(gain_from_a_dict, X, {"gain": 3}, expected=X * 3)


@dataclasses.dataclass(frozen=True)
class Gain:
    value: object

    def doubled(self):
        return self.value * 2


def build_a_dataclass(x):
    return Gain(x).value * 2


def test_dataclass_is_built_and_its_field_read(parity):
    parity(build_a_dataclass, X, expected=X * 2)


def call_a_dataclass_method(x, gain):
    return x * gain.doubled()


def test_dataclass_method_is_called(parity):
    parity(call_a_dataclass_method, X, Gain(3), expected=X * 6)


def call_through_the_class(x, gain):
    return x * Gain.doubled(gain)


def test_dataclass_method_is_called_through_the_class(parity):
    parity(call_through_the_class, X, Gain(3), expected=X * 6)


@dataclasses.dataclass(repr=False)
class GainWithoutRepr:
    value: object


def build_a_dataclass_without_a_repr(x):
    return GainWithoutRepr(x).value * 2


def test_dataclass_without_a_repr_is_built(parity):
    parity(build_a_dataclass_without_a_repr, X, expected=X * 2)


class PlainGain:
    def __init__(self, value):
        self.value = value

    def doubled(self):
        return self.value * 2


def build_a_plain_object(x):
    return PlainGain(x).doubled()


def test_plain_object_is_built_and_its_method_called(parity):
    parity(build_a_plain_object, X, expected=X * 2)


class Doubling:
    def __init__(self, value):
        self.value = value

    @property
    def doubled(self):
        return self.value * 2

    @doubled.setter
    def doubled(self, doubled):
        self.value = doubled / 2


def property_of_a_new_object(x):
    return Doubling(x).doubled


def test_property_of_an_object_made_inside(parity):
    parity(property_of_a_new_object, X, expected=X * 2)


def property_of_an_argument(x, gain):
    return x * gain.doubled


def test_property_of_an_object_made_outside(parity):
    parity(property_of_an_argument, X, Doubling(3), expected=X * 6)


def assign_to_a_property(x):
    gain = Doubling(1)
    gain.doubled = 8
    return x * gain.value


def test_property_setter_runs(parity):
    parity(assign_to_a_property, X, expected=X * 4)


class SetByAMethod:
    def __init__(self, value):
        self.value = value

    def set_doubled(self, doubled):
        self.value = doubled / 2


def call_a_setter_method(x):
    gain = SetByAMethod(1)
    gain.set_doubled(8)
    return x * gain.value


def test_setter_method_runs(parity):
    parity(call_a_setter_method, X, expected=X * 4)


class YieldsItsParts:
    def __init__(self, data):
        self.data = data

    def __iter__(self):
        yield self.data
        yield self.data * 2


def loop_over_a_generator_method(x):
    total = x * 0
    for part in YieldsItsParts(x):
        total = total + part
    return total


def test_own_iter_is_a_generator(parity):
    parity(loop_over_a_generator_method, X, expected=X * 3)


class OneUnderscore(nn.Layer):
    def __init__(self):
        super().__init__()
        self._gain = 3

    def forward(self, x):
        return x * self._gain


def test_name_with_one_underscore(parity):
    parity(OneUnderscore(), X, expected=X * 3)


class Base(nn.Layer):
    def forward(self, x):
        return x * 2


class BareSuper(Base):
    def forward(self, x):
        return super().forward(x) + 1


class InheritsBareSuper(BareSuper):
    pass


def test_inherited_method_calls_bare_super(parity):
    # AST recurses without end here, and takes many seconds to reach the usual limit.
    sys.setrecursionlimit(300)
    parity(InheritsBareSuper(), X, expected=np.float32([3, 5]))


class NamedSuper(Base):
    def forward(self, x):
        return super(NamedSuper, self).forward(x) + 1


class InheritsNamedSuper(NamedSuper):
    pass


def test_inherited_method_calls_super_with_arguments(parity):
    parity(InheritsNamedSuper(), X, expected=np.float32([3, 5]))


class Squares(Base):
    def forward(self, x):
        return super(Squares, self).forward(x * x)


class TwoBases(NamedSuper, Squares):
    pass


def test_super_reaches_the_second_base(parity):
    parity(TwoBases(), X, expected=np.float32([3, 9]))


class NamesTheNextClass(Squares):
    def forward(self, x):
        return Squares.forward(self, x) + 1


def test_next_class_is_called_by_name(parity):
    parity(NamesTheNextClass(), X, expected=np.float32([3, 9]))


PAIRS = np.float32([[1, 2], [3, 4], [5, 6]])
ANY_BATCH = [paddle.static.InputSpec([None, 2])]


class Flattener(paddle.nn.Layer):
    def forward(self, x):
        rows, columns = x.shape
        return x.reshape([rows * columns])


class CallsThroughTheClass(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.inner = Flattener()

    def forward(self, x):
        return Flattener.forward(self.inner, x)


def test_method_is_called_through_its_class(parity):
    parity(CallsThroughTheClass(), PAIRS, input_spec=ANY_BATCH, expected=PAIRS.ravel())


class CallsThroughTheObject(paddle.nn.Layer):
    def __init__(self):
        super().__init__()
        self.inner = Flattener()

    def forward(self, x):
        return self.inner.forward(x)


def test_method_is_called_through_its_object(parity):
    parity(CallsThroughTheObject(), PAIRS, input_spec=ANY_BATCH, expected=PAIRS.ravel())
