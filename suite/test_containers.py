"""Containers, their aliases, and writes to them under tensor control flow."""

import collections
import copy

import numpy as np
import paddle
import pytest

X = np.array([1.5, -2.25, 3.75], "float32")
Y = np.array([0.5, 4.0, -1.25], "float32")
GRID = np.array([[1.0, -2.0, 3.0], [4.5, 5.0, -6.5]], "float32")
COUNT = np.array(4, "int64")
EITHER_SIGN = [(X,), (-X,)]
THRICE = [(X,), (X,), (X,)]


def loop_writes_a_dict(x):
    found = {"last": 1}
    for i in range(paddle.shape(x)[0]):
        found["last"] = i
    return x * 2, found


def test_loop_writes_a_dict(parity):
    parity(loop_writes_a_dict, X, expected=(X * 2, {"last": 2}))


def loop_writes_a_list(x):
    found = [1]
    for i in range(paddle.shape(x)[0]):
        found[0] = i
    return x * 2, found


def test_loop_writes_a_list(parity):
    parity(loop_writes_a_list, X, expected=(X * 2, [2]))


def loop_writes_a_list_in_a_dict(x):
    found = {"last": [1]}
    for i in range(paddle.shape(x)[0]):
        found["last"][0] = i
    return x * 2, found


def test_loop_writes_a_list_in_a_dict(parity):
    parity(loop_writes_a_list_in_a_dict, X, expected=(X * 2, {"last": [2]}))


def loop_writes_a_dict_in_a_list(x):
    found = [{"last": 1}]
    for i in range(paddle.shape(x)[0]):
        found[0]["last"] = i
    return x * 2, found


def test_loop_writes_a_dict_in_a_list(parity):
    parity(loop_writes_a_dict_in_a_list, X, expected=(X * 2, [{"last": 2}]))


LONG_AND_SHORT = [(X,), (X[:2],)]


def branch_writes_a_dict(x):
    found = {"kind": 1}
    if paddle.shape(x)[0] > 2:
        found["kind"] = 2
    else:
        found["kind"] = 3
    return x * 2, found


def test_branch_writes_a_dict(parity):
    parity(
        branch_writes_a_dict,
        calls=LONG_AND_SHORT,
        expected=[(X * 2, {"kind": 2}), (X[:2] * 2, {"kind": 3})],
    )


def branch_writes_a_list(x):
    found = [1]
    if paddle.shape(x)[0] > 2:
        found[0] = 2
    else:
        found[0] = 3
    return x * 2, found


def test_branch_writes_a_list(parity):
    parity(branch_writes_a_list, calls=LONG_AND_SHORT, expected=[(X * 2, [2]), (X[:2] * 2, [3])])


def branch_writes_a_list_in_a_dict(x):
    found = {"kind": [1]}
    if paddle.shape(x)[0] > 2:
        found["kind"][0] = 2
    else:
        found["kind"][0] = 3
    return x * 2, found


def test_branch_writes_a_list_in_a_dict(parity):
    parity(
        branch_writes_a_list_in_a_dict,
        calls=LONG_AND_SHORT,
        expected=[(X * 2, {"kind": [2]}), (X[:2] * 2, {"kind": [3]})],
    )


def branch_writes_a_dict_in_a_list(x):
    found = [{"kind": 1}]
    if paddle.shape(x)[0] > 2:
        found[0]["kind"] = 2
    else:
        found[0]["kind"] = 3
    return x * 2, found


def test_branch_writes_a_dict_in_a_list(parity):
    parity(
        branch_writes_a_dict_in_a_list,
        calls=LONG_AND_SHORT,
        expected=[(X * 2, [{"kind": 2}]), (X[:2] * 2, [{"kind": 3}])],
    )


def branch_adds_a_key(x):
    found = {"base": x * 2}
    if x.sum() > 0:
        found["bonus"] = x + 1
    return found["base"] * len(found)


def test_branch_adds_a_key(parity):
    parity(branch_adds_a_key, calls=EITHER_SIGN)


def branch_updates_a_dict(x):
    found = {"value": x * 2}
    if x.sum() > 0:
        found.update(value=x + 1)
    return found["value"]


def test_branch_updates_a_dict(parity):
    parity(branch_updates_a_dict, calls=EITHER_SIGN)


def branch_writes_through_an_alias(x):
    found = [x * 2]
    alias = found
    if x.sum() > 0:
        alias[0] = x + 1
    return found[0]


def test_branch_writes_through_an_alias(parity):
    parity(branch_writes_through_an_alias, calls=EITHER_SIGN)


def branch_appends(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.append(x + 1)
    return paddle.concat(parts)


def test_branch_appends(parity):
    parity(branch_appends, calls=EITHER_SIGN)


def branch_extends(x):
    parts = [x * 2]
    if x.sum() > 0:
        parts.extend([x + 1, x + 2])
    return paddle.concat(parts)


def test_branch_extends(parity):
    parity(branch_extends, calls=EITHER_SIGN)


def branch_pops(x):
    parts = [x * 2, x + 1]
    if x.sum() > 0:
        parts.pop()
    return parts[-1]


def test_branch_pops(parity):
    parity(branch_pops, calls=EITHER_SIGN)


def tensor_loop_appends(x, count):
    parts = []
    for _ in range(count):
        x = x * 2
        parts.append(x)
    return paddle.stack(parts)


def test_tensor_loop_appends(parity):
    parity(tensor_loop_appends, X, COUNT)


def tensor_loop_appends_to_a_list_in_a_dict(x, count):
    found = {"parts": []}
    for _ in range(count):
        x = x * 2
        found["parts"].append(x)
    return paddle.stack(found["parts"])


def test_tensor_loop_appends_to_a_list_in_a_dict(parity):
    parity(tensor_loop_appends_to_a_list_in_a_dict, X, COUNT)


def length_of_a_list_built_in_a_tensor_loop(x, count):
    parts = []
    for _ in range(count):
        parts.append(x)
    return x * 2, len(parts)


def test_length_of_a_list_built_in_a_tensor_loop(parity):
    parity(length_of_a_list_built_in_a_tensor_loop, X, COUNT)


def tensor_loop_inserts_at_the_front(x, count):
    parts = [x]
    for _ in range(count):
        parts.insert(0, parts[0] * 2)
    return paddle.stack(parts)


def test_tensor_loop_inserts_at_the_front(parity):
    parity(tensor_loop_inserts_at_the_front, X, COUNT)


def list_indexed_by_a_tensor(x):
    return [x * 2, x + 1, x * x][x.argmax()]


def test_list_indexed_by_a_tensor(parity):
    parity(list_indexed_by_a_tensor, calls=EITHER_SIGN)


def append_shows_through_an_alias(x):
    parts = [x * 2]
    alias = parts
    alias.append(x + 1)
    return paddle.concat(parts)


def test_append_shows_through_an_alias(parity):
    parity(append_shows_through_an_alias, X)


def plus_equals_extends_in_place(x):
    parts = [x * 2]
    alias = parts
    parts += [x + 1]
    return paddle.concat(alias)


def test_plus_equals_extends_in_place(parity):
    parity(plus_equals_extends_in_place, X)


def repeated_list_shares_its_rows(x):
    rows = [[x]] * 2
    rows[0].append(x * 2)
    return paddle.concat(rows[1])


def test_repeated_list_shares_its_rows(parity):
    parity(repeated_list_shares_its_rows, X)


def shallow_copy_is_separate(x):
    parts = [x * 2]
    clone = parts.copy()
    clone[0] = x + 1
    return parts[0] * clone[0]


def test_shallow_copy_is_separate(parity):
    parity(shallow_copy_is_separate, X)


def deep_copy_of_tensors(x):
    clone = copy.deepcopy({"value": x * 2})
    return clone["value"] + 1


def test_deep_copy_of_tensors(parity):
    parity(deep_copy_of_tensors, X, grad=False)


def slice_assignment_and_deletion(x):
    parts = [x, x * 2, x * 3, x * 4]
    parts[1:3] = [x + 1]
    del parts[0]
    return paddle.concat(parts)


def test_slice_assignment_and_deletion(parity):
    parity(slice_assignment_and_deletion, X)


def starred_unpacking(grid):
    first, *rest = grid.T
    return first + rest[-1] * len(rest)


def test_starred_unpacking(parity):
    parity(starred_unpacking, GRID)


def list_sorted_by_tensor_keys(x, y):
    return sorted([x, y], key=lambda part: part.sum())[0] * 2


def test_list_sorted_by_tensor_keys(parity):
    parity(list_sorted_by_tensor_keys, calls=[(X, Y), (Y, X)])


def caller_sees_an_append(x, log):
    log.append(x * 2)
    return x + 1


@pytest.mark.modes("ast", "sot")
def test_caller_sees_an_append(parity):
    parity(caller_sees_an_append, X, [])


def caller_sees_a_dict_write(batch):
    batch["x"] = batch["x"] * 2
    return batch["x"] + 1


@pytest.mark.modes("ast", "sot")
def test_caller_sees_a_dict_write(parity):
    parity(caller_sees_a_dict_write, {"x": X})


def caller_sees_a_pop(batch):
    return batch.pop("x") * batch["y"]


@pytest.mark.modes("ast", "sot")
def test_caller_sees_a_pop(parity):
    parity(caller_sees_a_pop, {"x": X, "y": Y})


def dict_argument_keeps_its_order(batch):
    return paddle.concat(list(batch.values()))


def test_dict_argument_keeps_its_order(parity):
    parity(dict_argument_keeps_its_order, calls=[({"b": X, "a": Y},), ({"a": Y, "b": X},)])


def dict_merge_and_defaults(x):
    options = {"gain": 2} | {"shift": x}
    options.setdefault("gain", 9)
    return x * options["gain"] + options.get("shift") + options.pop("absent", 1)


def test_dict_merge_and_defaults(parity):
    parity(dict_merge_and_defaults, X)


def dict_with_mixed_keys_is_returned(x):
    return {1: x * 2, "one": x + 1}


@pytest.mark.modes("ast", "sot")
def test_dict_with_mixed_keys_is_returned(parity):
    parity(dict_with_mixed_keys_is_returned, X)


def dict_keyed_by_tensors(x, y):
    gains = {x: 2, y: 5}
    return x * gains[y]


def test_dict_keyed_by_tensors(parity):
    parity(dict_keyed_by_tensors, X, Y)


def nested_result_keeps_its_structure(x):
    return {"pair": (x * 2, [x + 1, None]), "name": "out", "count": 3}


def test_nested_result_keeps_its_structure(parity):
    parity(nested_result_keeps_its_structure, X)


def one_tensor_returned_twice(x):
    y = x * 2
    return y, y


def test_one_tensor_returned_twice(parity):
    parity(one_tensor_returned_twice, X)


def argument_returned_as_it_is(x, y):
    return x, y * 2


def test_argument_returned_as_it_is(parity):
    parity(argument_returned_as_it_is, X, Y)


def unused_argument(x, y):
    return y * 2


def test_unused_argument(parity):
    parity(unused_argument, X, Y)


def default_dict_of_lists(x):
    groups = collections.defaultdict(list)
    for i in range(3):
        groups[i % 2].append(x[i])
    return paddle.stack(groups[0])


def test_default_dict_of_lists(parity):
    parity(default_dict_of_lists, X)


def ordered_dict_is_reordered(x):
    parts = collections.OrderedDict(a=x * 2, b=x + 1)
    parts.move_to_end("a")
    return paddle.concat(list(parts.values()))


def test_ordered_dict_is_reordered(parity):
    parity(ordered_dict_is_reordered, X)


def bounded_deque(x):
    recent = collections.deque(maxlen=2)
    for gain in range(4):
        recent.append(x * gain)
    return paddle.concat(list(recent))


def test_bounded_deque(parity):
    parity(bounded_deque, X)


HISTORY = []


def module_level_list_grows_with_each_call(x):
    HISTORY.append(1)
    return x * len(HISTORY)


@pytest.mark.modes("ast", "sot")
def test_module_level_list_grows_with_each_call(parity):
    parity(module_level_list_grows_with_each_call, calls=THRICE)
