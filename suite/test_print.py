"""`print` in converted code. AST has its own format for a tensor, so the values are what count."""

import re

import numpy as np
import paddle

VALUES = np.array([11, 22, 33], "int32")
SHOWN = r"\[11[.0,]* 22[.0,]* 33[.0]*\]"
DOUBLED = r"\[22[.0,]* 44[.0,]* 66[.0]*\]"


def printed_by(function, capfd):
    """What the second call prints. The first may print once more, as it converts."""
    converted = paddle.jit.to_static(function)
    converted(paddle.to_tensor(VALUES))
    capfd.readouterr()
    result = converted(paddle.to_tensor(VALUES))
    np.testing.assert_array_equal(result.numpy(), VALUES + 1)
    return capfd.readouterr().out


def print_a_tensor(x):
    print(x)
    return x + 1


def test_tensor(capfd):
    printed = printed_by(print_a_tensor, capfd)
    assert len(re.findall(SHOWN, printed)) == 1


def print_an_array(x):
    print(VALUES)
    return x + 1


def test_numpy_array(capfd):
    printed = printed_by(print_an_array, capfd)
    assert printed == "[11 22 33]\n"


def print_an_f_string(x):
    print(f"seen: {x}")
    return x + 1


def test_f_string(capfd):
    printed = printed_by(print_an_f_string, capfd)
    assert re.search(f"seen: .*{SHOWN}", printed, re.DOTALL)


def print_a_percent_format(x):
    print("seen: %s" % x)
    return x + 1


def test_percent_format(capfd):
    printed = printed_by(print_a_percent_format, capfd)
    assert re.search(f"seen: .*{SHOWN}", printed, re.DOTALL)


def print_in_a_branch(x):
    if x.sum() > 0:
        print(x)
    else:
        print(x * 2)
    return x + 1


def test_only_the_taken_arm_prints(capfd):
    printed = printed_by(print_in_a_branch, capfd)
    assert re.search(SHOWN, printed) and not re.search(DOUBLED, printed)


def print_twice(x):
    print(x)
    print(x * 2)
    return x + 1


def assert_in_order(function, capfd):
    """A graph's threads race to print, so one call would pass or fail by chance."""
    converted = paddle.jit.to_static(function)
    for _ in range(500):
        converted(paddle.to_tensor(VALUES))
        printed = capfd.readouterr().out
        assert re.search(f"{SHOWN}.*{DOUBLED}", printed, re.DOTALL)


def test_two_prints_keep_their_order(capfd):
    assert_in_order(print_twice, capfd)


def print_two_tensors(x):
    print(x, x * 2)
    return x + 1


def test_two_tensors_in_one_print(capfd):
    assert_in_order(print_two_tensors, capfd)


def print_with_keywords(x):
    print("seen", x, sep=" => ", end="<end>\n")
    return x + 1


def test_sep_and_end(capfd):
    printed = printed_by(print_with_keywords, capfd)
    assert re.search(f"seen => .*{SHOWN}.*<end>\n", printed, re.DOTALL)
