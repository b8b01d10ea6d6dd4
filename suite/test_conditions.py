"""Truth values: and, or, not, chained comparisons and match."""

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
POSITIVE = np.array([1.0, 2.0, 3.0], "float32")
EITHER_SIGN = [(X,), (-X,)]


def and_of_two_tensors(x):
    if x.sum() > 0 and x.min() < 0:
        return x * 2
    return x + 1


def test_and_of_two_tensors(parity):
    parity(and_of_two_tensors, calls=[(X,), (X + 5,), (-X,)])


def or_of_two_tensors(x):
    if x.sum() < 0 or x.min() > 0:
        return x * 2
    return x + 1


def test_or_of_two_tensors(parity):
    parity(or_of_two_tensors, calls=[(X,), (X + 5,), (-X,)])


def not_of_a_comparison(x):
    if not x.sum() > 0:
        return x * 2
    return x + 1


def test_not_of_a_comparison(parity):
    parity(not_of_a_comparison, calls=EITHER_SIGN)


def and_gives_its_last_operand(x):
    return x.sum() and x.max()


def test_and_gives_its_last_operand(parity):
    parity(and_gives_its_last_operand, X)


def or_gives_its_first_true_operand(x):
    return x.sum() or x.max()


def test_or_gives_its_first_true_operand(parity):
    parity(or_gives_its_first_true_operand, X)


def or_supplies_a_default_number(x):
    return x / (x.sum() or 1.0)


def test_or_supplies_a_default_number(parity):
    parity(or_supplies_a_default_number, calls=[(X,), (X * 0,)])


def or_supplies_a_default_for_none(x, gain):
    return x * (gain or 3)


def test_or_supplies_a_default_for_none(parity):
    parity(or_supplies_a_default_for_none, calls=[(X, None), (X, 2)])


def python_true_and_a_tensor(x, enabled):
    if enabled and x.sum() > 0:
        return x * 2
    return x + 1


def test_python_true_and_a_tensor(parity):
    parity(python_true_and_a_tensor, calls=[(X, True), (X, False), (-X, True)])


def tensor_and_a_python_false(x, enabled):
    if x.sum() > 0 and enabled:
        return x * 2
    return x + 1


def test_tensor_and_a_python_false(parity):
    parity(tensor_and_a_python_false, X, False)


def and_guards_an_index(x, index):
    if index < 3 and paddle.gather(x, index) > 0:
        return x * 2
    return x + 1


def test_and_guards_an_index(parity):
    parity(and_guards_an_index, X, np.array([5], "int64"))


def or_skips_a_side_effect(x):
    seen = []

    def note():
        seen.append(1)
        return x.min() > 0

    if x.sum() > 0 or note():
        x = x * 2
    return x + len(seen)


def test_or_skips_a_side_effect(parity):
    parity(or_skips_a_side_effect, X)


def truth_of_a_float_tensor(x):
    if x[0] - 1:
        return x * 2
    return x + 1


def test_truth_of_a_float_tensor(parity):
    parity(truth_of_a_float_tensor, calls=[(X,), (POSITIVE,)])


def truth_of_nan(x):
    if (x[1]).sqrt():
        return x * 2
    return x + 1


def test_truth_of_nan(parity):
    parity(truth_of_nan, X, grad=False)


def not_of_a_float_tensor(x):
    return x * 2, not x.sum()


def test_not_of_a_float_tensor(parity):
    parity(not_of_a_float_tensor, X)


def truth_of_many_values_is_refused(x):
    if x > 0:
        return x * 2
    return x + 1


@pytest.mark.modes("ast", "sot")
def test_truth_of_many_values_is_refused(parity):
    parity(truth_of_many_values_is_refused, X, raises=Exception)


def truth_of_a_list_of_tensors(x):
    found = [x * 0]
    if found:
        return found[0] + 1
    return x


def test_truth_of_a_list_of_tensors(parity):
    parity(truth_of_a_list_of_tensors, X)


def chained_comparison(x):
    if 0 < x.sum() < 5:
        return x * 2
    return x + 1


def test_chained_comparison(parity):
    parity(chained_comparison, calls=[(X,), (X * 2,), (-X,)])


def chained_comparison_as_a_value(x):
    return x * 2, x.min() < x.sum() < x.max()


def test_chained_comparison_as_a_value(parity):
    parity(chained_comparison_as_a_value, calls=[(X,), (POSITIVE,)])


def membership_of_a_tensor_in_a_tuple(x):
    if x.argmax() in (0, 2):
        return x * 2
    return x + 1


def test_membership_of_a_tensor_in_a_tuple(parity):
    parity(membership_of_a_tensor_in_a_tuple, calls=EITHER_SIGN)


def identity_of_two_arguments(x, y):
    return x * 2 if x is y else x + y


def test_identity_of_two_arguments(parity):
    parity(identity_of_two_arguments, calls=[(X, X), (X, Y)])


def match_on_a_string(x, name):
    match name:
        case "double":
            return x * 2
        case "square" | "power":
            return x * x
        case _:
            return -x


def test_match_on_a_string(parity):
    parity(match_on_a_string, calls=[(X, "double"), (X, "power"), (X, "other")])


def match_on_a_tensor_value(x):
    match x.argmax():
        case 2:
            y = x * 2
        case _:
            y = x + 1
    return y


def test_match_on_a_tensor_value(parity):
    parity(match_on_a_tensor_value, calls=EITHER_SIGN)


def match_unpacks_a_sequence(parts):
    match parts:
        case [only]:
            return only * 2
        case [first, *rest]:
            return first + rest[-1]


def test_match_unpacks_a_sequence(parity):
    parity(match_unpacks_a_sequence, calls=[([X],), ([X, Y],)])


def match_unpacks_a_mapping(batch):
    match batch:
        case {"x": x, "weight": weight}:
            return x * weight
        case {"x": x}:
            return x + 1


def test_match_unpacks_a_mapping(parity):
    parity(match_unpacks_a_mapping, calls=[({"x": X, "weight": Y},), ({"x": X},)])


def match_with_a_tensor_guard(x):
    match x.ndim:
        case 1 if x.sum() > 0:
            y = x * 2
        case _:
            y = x + 1
    return y


def test_match_with_a_tensor_guard(parity):
    parity(match_with_a_tensor_guard, calls=EITHER_SIGN)


def match_on_the_tensor_class(x):
    match x * 1:
        case paddle.Tensor():
            return x * 2
        case _:
            return x + 1


def test_match_on_the_tensor_class(parity):
    parity(match_on_the_tensor_class, X)
