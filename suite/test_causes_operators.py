"""Examples, near misses and ways round for the causes about numbers, dtypes and static APIs."""

import math

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest

pytestmark = pytest.mark.full

X = np.array([1.5, -2.25, 3.75], "float32")
GRID = np.array([[1.0, 2.0, 4.0], [3.0, 1.0, 1.0]], "float32")
DOUBLES = np.array([1.0, 2.0, 3.0], "float64")
INTS = np.array([7, -3, 4], "int64")


def float64_times_a_half(x):
    return x * 0.5


@pytest.mark.static
def test_float64_times_a_half(parity):
    parity(float64_times_a_half, DOUBLES, expected=DOUBLES / 2)


def float64_times_a_full_tensor(x):
    return x * paddle.full([], 0.1, "float64")


@pytest.mark.static
def test_float64_times_a_full_tensor(parity):
    parity(float64_times_a_full_tensor, DOUBLES, expected=DOUBLES * 0.1)


def float64_to_an_exact_power(x):
    return x**0.25


@pytest.mark.static
def test_float64_to_an_exact_power(parity):
    parity(float64_to_an_exact_power, DOUBLES, expected=DOUBLES**0.25)


def float64_to_a_tensor_power(x):
    return x ** paddle.full([], 0.3, "float64")


@pytest.mark.static
def test_float64_to_a_tensor_power(parity):
    parity(float64_to_a_tensor_power, DOUBLES, expected=DOUBLES**0.3)


def numel_as_a_method(x):
    return x * 2, x.numel()


def test_numel_as_a_method(parity):
    parity(numel_as_a_method, X, expected=(X * 2, 3))


def numel_as_a_function(x):
    return x * 2, paddle.numel(x)


def test_numel_as_a_function(parity):
    parity(numel_as_a_function, X, expected=(X * 2, 3))


def size_from_the_shape(grid):
    return grid * 2, math.prod(grid.shape)


@pytest.mark.static
def test_size_from_the_shape(parity):
    parity(size_from_the_shape, GRID, expected=(GRID * 2, 6))


def tensor_index_in_range(x, index):
    return x[index]


@pytest.mark.modes("ast", "sot")
def test_tensor_index_in_range(parity):
    parity(tensor_index_in_range, X, np.array(2, "int64"), expected=X[2])


def gather_out_of_range_is_refused(x, index):
    return paddle.gather(x, index)


def test_gather_out_of_range_is_refused():
    converted = paddle.jit.to_static(gather_out_of_range_is_refused)
    assert float(converted(paddle.to_tensor(X), paddle.to_tensor(2))) == 3.75
    with pytest.raises(IndexError, match="must be less than the size"):
        converted(paddle.to_tensor(X), paddle.to_tensor(5))


def covariance(grid):
    return paddle.linalg.cov(grid)


def test_covariance(parity):
    parity(covariance, GRID, expected=np.cov(GRID).astype("float32"))


def covariance_by_matmul(grid):
    centred = grid - grid.mean(axis=1, keepdim=True)
    return paddle.matmul(centred, centred, transpose_y=True) / (grid.shape[1] - 1)


def test_covariance_by_matmul(parity):
    parity(covariance_by_matmul, GRID, expected=np.cov(GRID).astype("float32"))


def complex64_times_a_python_complex(x):
    return paddle.as_real(x.astype("complex64") * (1 + 2j))


@pytest.mark.static
def test_complex64_times_a_python_complex(parity):
    parity(complex64_times_a_python_complex, X, grad=False, expected=np.stack([X, X * 2], axis=1))


def complex_from_two_real_parts(x):
    return paddle.as_real(paddle.complex(x, x * 2))


@pytest.mark.static
def test_complex_from_two_real_parts(parity):
    parity(complex_from_two_real_parts, X, grad=False, expected=np.stack([X, X * 2], axis=1))


def device_of_a_tensor(x):
    return x * 2, x.get_device() is None


@pytest.mark.modes("ast", "sot")
@pytest.mark.skipif(not hasattr(paddle.Tensor, "get_device"), reason="No Tensor.get_device")
def test_device_of_a_tensor(parity):
    parity(device_of_a_tensor, X, expected=(X * 2, False))


def device_of_the_process(x):
    return x * 2, paddle.device.get_device()


@pytest.mark.modes("ast", "sot")
def test_device_of_the_process(parity):
    parity(device_of_the_process, X, expected=(X * 2, paddle.device.get_device()))


def lstsq_rank_with_gels(a, b):
    return paddle.linalg.lstsq(a, b, driver="gels")[2]


@pytest.mark.modes("ast", "sot")
def test_lstsq_rank_with_gels(parity):
    parity(lstsq_rank_with_gels, GRID.T.copy(), X.reshape(3, 1), grad=False)


def lstsq_solution_with_gels(a, b):
    return paddle.linalg.lstsq(a, b, driver="gels")[0]


@pytest.mark.modes("ast", "sot")
def test_lstsq_solution_with_gels(parity):
    parity(lstsq_solution_with_gels, GRID.T.copy(), X.reshape(3, 1), grad=False)


def lstsq_rank_with_gelsy(a, b):
    return paddle.linalg.lstsq(a, b, driver="gelsy")[2]


@pytest.mark.modes("ast", "sot")
def test_lstsq_rank_with_gelsy(parity):
    parity(lstsq_rank_with_gelsy, GRID.T.copy(), X.reshape(3, 1), grad=False, expected=2)


@pytest.mark.modes("static")
def test_paddle_seed_alone_gives_the_same_weights():
    paddle.seed(1)
    eager = paddle.nn.Linear(2, 3).weight.numpy()
    paddle.enable_static()
    main, startup = paddle.static.Program(), paddle.static.Program()
    with paddle.static.program_guard(main, startup):
        paddle.seed(1)
        weight = paddle.nn.Linear(2, 3).weight * 1
    executor = paddle.static.Executor()
    executor.run(startup)
    np.testing.assert_allclose(executor.run(main, fetch_list=[weight])[0], eager, rtol=1e-6)


def float16_matmul_under_auto_cast(grid):
    with paddle.amp.auto_cast(dtype="float16"):
        return paddle.matmul(grid, grid, transpose_y=True)


def test_float16_matmul_under_auto_cast(parity):
    parity(float16_matmul_under_auto_cast, GRID, grad=False, expected=GRID @ GRID.T)


def matmul_on_the_amp_black_list(grid):
    with paddle.amp.auto_cast(custom_black_list={"matmul_v2", "matmul"}, dtype="float16"):
        half = paddle.matmul(grid, grid, transpose_y=True)
    with paddle.amp.auto_cast(custom_black_list={"matmul_v2", "matmul"}, dtype="bfloat16"):
        return half + paddle.matmul(grid, grid, transpose_y=True)


def test_matmul_on_the_amp_black_list(parity):
    parity(matmul_on_the_amp_black_list, GRID, grad=False, expected=GRID @ GRID.T * 2)


def zeros_like_for_zero_in_place(x):
    y = x * 2
    y = paddle.zeros_like(y)
    return y + x


def test_zeros_like_for_zero_in_place(parity):
    parity(zeros_like_for_zero_in_place, X, grad=False, expected=X)


def item_write_for_fill_in_place(x):
    y = x * 2
    y[:2] = 7.0
    return y


def test_item_write_for_fill_in_place(parity):
    parity(
        item_write_for_fill_in_place, X, grad=False, expected=np.array([7.0, 7.0, 7.5], "float32")
    )


def backward_outside(x):
    return (x * x).sum()


def test_backward_outside():
    x = paddle.to_tensor(X, stop_gradient=False)
    paddle.jit.to_static(backward_outside)(x).backward()
    np.testing.assert_allclose(x.grad.numpy(), X * 2)


def tensor_sum_for_tolist(x):
    return x * x.sum()


def test_tensor_sum_for_tolist(parity):
    parity(tensor_sum_for_tolist, X, expected=X * 3)


def item_for_float(x):
    return x * x.sum().item()


@pytest.mark.modes("sot")
def test_item_for_float(parity):
    parity(item_for_float, X, grad=False, expected=X * 3)


def view_to_a_shape(x):
    return (x * 2).view([3, 1])


def test_view_to_a_shape(parity):
    parity(view_to_a_shape, X, grad=False, expected=(X * 2).reshape(3, 1))


def reshape_for_view(x):
    return (x * 2).reshape([3, 1])


def test_reshape_for_view(parity):
    parity(reshape_for_view, X, grad=False, expected=(X * 2).reshape(3, 1))


def uniform_in_place(x):
    noise = paddle.zeros_like(x)
    noise.uniform_(0.0, 1.0)
    return x + noise


def test_uniform_in_place(parity):
    parity(uniform_in_place, X, random=True)


def uniform_as_a_new_tensor(x):
    noise = paddle.uniform(x.shape, x.dtype, 0.0, 1.0)
    return x + noise


def test_uniform_as_a_new_tensor(parity):
    parity(uniform_as_a_new_tensor, X, random=True)


def hook_registered_outside(x):
    return (x * x).sum()


def test_hook_registered_outside():
    x = paddle.to_tensor(X, stop_gradient=False)
    x.register_hook(lambda grad: grad * 10)
    paddle.jit.to_static(hook_registered_outside)(x).backward()
    np.testing.assert_allclose(x.grad.numpy(), X * 20)


class TenfoldGradient(paddle.autograd.PyLayer):
    @staticmethod
    def forward(ctx, y):
        return y * 1

    @staticmethod
    def backward(ctx, grad):
        return grad * 10


def pylayer_for_a_hook(x):
    return TenfoldGradient.apply(x * x) + x


@pytest.mark.modes("ast", "sot")
def test_pylayer_for_a_hook(parity):
    parity(pylayer_for_a_hook, X, expected=X * X + X)


def ldexp_in_place_as_a_method(x, y):
    return (x * 2).ldexp_(y)


@pytest.mark.modes("sot")
def test_ldexp_in_place_as_a_method(parity):
    parity(ldexp_in_place_as_a_method, X, np.ones(3, "float32"), grad=False, expected=X * 4)


def ldexp_in_place_as_a_function(x, y):
    return paddle.ldexp_(x * 2, y)


def test_ldexp_in_place_as_a_function(parity):
    parity(ldexp_in_place_as_a_function, X, np.ones(3, "float32"), grad=False, expected=X * 4)


def ldexp_as_a_new_tensor(x, y):
    return paddle.ldexp(x * 2, y)


def test_ldexp_as_a_new_tensor(parity):
    parity(ldexp_as_a_new_tensor, X, np.ones(3, "float32"), grad=False, expected=X * 4)


@pytest.mark.modes("static")
def test_parameter_and_functional_prelu_in_a_program():
    paddle.enable_static()
    quarter = paddle.nn.initializer.Constant(0.25)
    slope = paddle.create_parameter([1], "float32", default_initializer=quarter)
    out = F.prelu(paddle.full([2], -2.0), slope)
    executor = paddle.static.Executor()
    executor.run(paddle.static.default_startup_program())
    np.testing.assert_allclose(executor.run(fetch_list=[out])[0], [-0.5, -0.5])


def matrix_rank_cast_to_int64_first(grid):
    return paddle.linalg.matrix_rank(grid).astype("int64").astype("float32") / 4


@pytest.mark.static
def test_matrix_rank_cast_to_int64_first(parity):
    parity(
        matrix_rank_cast_to_int64_first,
        np.stack([GRID, GRID * 0]),
        grad=False,
        expected=np.array([0.5, 0.0], "float32"),
    )


def all_of_floats_as_a_factor(x):
    return paddle.all(x).astype("float32") * x


@pytest.mark.static
def test_all_of_floats_as_a_factor(parity):
    parity(all_of_floats_as_a_factor, X, grad=False, expected=X)


def all_of_a_comparison_as_a_factor(x):
    return paddle.all(x != 0).astype("float32") * x


@pytest.mark.static
def test_all_of_a_comparison_as_a_factor(parity):
    parity(all_of_a_comparison_as_a_factor, X, grad=False, expected=X)


def division_by_a_tensor_zero(x):
    return x / paddle.zeros([1])


def test_division_by_a_tensor_zero(parity):
    parity(division_by_a_tensor_zero, X, grad=False, expected=X * np.inf)


def inner_with_a_zero_dim_tensor(x, y):
    return paddle.inner(x, y)


@pytest.mark.static
def test_inner_with_a_zero_dim_tensor(parity):
    parity(inner_with_a_zero_dim_tensor, X, np.array(2, "float32"), expected=X * 2)


def inner_of_two_vectors(x, y):
    return paddle.inner(x, y)


@pytest.mark.static
def test_inner_of_two_vectors(parity):
    parity(inner_of_two_vectors, X, np.ones(3, "float32"), expected=X.sum())


def product_for_inner(x, y):
    return x * y


@pytest.mark.static
def test_product_for_inner(parity):
    parity(product_for_inner, X, np.array(2, "float32"), expected=X * 2)


def gcd_of_floats(x, y):
    return paddle.gcd(x, y)


@pytest.mark.static
def test_gcd_of_floats(parity):
    parity(
        gcd_of_floats,
        np.array([12], "float32"),
        np.array([18], "float32"),
        grad=False,
        expected=np.array([6], "float32"),
    )


def gcd_of_floats_cast_to_int64(x, y):
    return paddle.gcd(x.astype("int64"), y.astype("int64")).astype("float32")


@pytest.mark.static
def test_gcd_of_floats_cast_to_int64(parity):
    parity(
        gcd_of_floats_cast_to_int64,
        np.array([12], "float32"),
        np.array([18], "float32"),
        grad=False,
        expected=np.array([6], "float32"),
    )


def gcd_in_place(x, y):
    return paddle.gcd_(x.clone(), y)


@pytest.mark.modes("ast", "sot")
def test_gcd_in_place(parity):
    parity(
        gcd_in_place,
        np.array([12], "int64"),
        np.array([18], "int64"),
        expected=np.array([6], "int64"),
    )


def gcd_as_a_new_tensor(x, y):
    return paddle.gcd(x, y)


@pytest.mark.modes("ast", "sot")
def test_gcd_as_a_new_tensor(parity):
    parity(
        gcd_as_a_new_tensor,
        np.array([12], "int64"),
        np.array([18], "int64"),
        expected=np.array([6], "int64"),
    )


def diag_embed_of_a_vector(x):
    return paddle.diag_embed(x)


def test_diag_embed_of_a_vector(parity):
    parity(diag_embed_of_a_vector, X, grad=False, expected=np.diag(X))


def diag_embed_with_positive_dims(x):
    return paddle.diag_embed(x, dim1=0, dim2=1)


def test_diag_embed_with_positive_dims(parity):
    parity(diag_embed_with_positive_dims, X, grad=False, expected=np.diag(X))


def diag_of_a_zero_dim_tensor(x):
    return paddle.diag(x)


@pytest.mark.static
def test_diag_of_a_zero_dim_tensor(parity):
    parity(
        diag_of_a_zero_dim_tensor,
        np.array(2, "float32"),
        grad=False,
        expected=np.array([[2]], "float32"),
    )


def diag_of_one_element(x):
    return paddle.diag(x.reshape([1]))


@pytest.mark.static
def test_diag_of_one_element(parity):
    parity(
        diag_of_one_element, np.array(2, "float32"), grad=False, expected=np.array([[2]], "float32")
    )


def item_of_an_indexed_tensor(grid):
    return grid * grid[1, 0].item()


def test_item_of_an_indexed_tensor(parity):
    parity(item_of_an_indexed_tensor, GRID, grad=False, expected=GRID * 3)


def put_a_number_along_an_axis(x, index):
    return paddle.put_along_axis(x, index, 9.0, 0)


def test_put_a_number_along_an_axis(parity):
    parity(
        put_a_number_along_an_axis,
        X,
        np.array([1], "int64"),
        grad=False,
        expected=np.array([1.5, 9, 3.75], "float32"),
    )


def put_a_tensor_along_an_axis(x, index):
    return paddle.put_along_axis(x, index, paddle.full([1], 9.0), 0)


def test_put_a_tensor_along_an_axis(parity):
    parity(
        put_a_tensor_along_an_axis,
        X,
        np.array([1], "int64"),
        grad=False,
        expected=np.array([1.5, 9, 3.75], "float32"),
    )


def abs_as_a_method(x):
    return x.abs() + abs(-2)


def test_abs_as_a_method(parity):
    parity(abs_as_a_method, X, expected=np.abs(X) + 2)


def f_string_of_a_length(x):
    return x * 2, f"{x.shape[0]:.1f}"


@pytest.mark.modes("ast", "sot")
def test_f_string_of_a_length(parity):
    parity(f_string_of_a_length, X, expected=(X * 2, "3.0"))


def f_string_of_an_item(x):
    return x * 2, f"{x.sum().item():.1f}"


@pytest.mark.modes("sot")
def test_f_string_of_an_item(parity):
    parity(f_string_of_an_item, X, expected=(X * 2, "3.0"))


def where_for_a_masked_write(x, y):
    return paddle.where(x > 0, y, x * 3)


def test_where_for_a_masked_write(parity):
    parity(where_for_a_masked_write, X, X * 2, expected=np.array([3.0, -6.75, 7.5], "float32"))


def number_written_through_a_mask(x):
    out = x * 3
    out[x > 0] = 1.0
    return out


def test_number_written_through_a_mask(parity):
    parity(
        number_written_through_a_mask,
        X,
        grad=False,
        expected=np.array([1.0, -6.75, 1.0], "float32"),
    )


def slice_ends_where_it_starts(x, start, stop):
    return paddle.concat([x[start : max(start, stop)], x * 2])


def test_slice_ends_where_it_starts(parity):
    parity(slice_ends_where_it_starts, X, 2, 1, grad=False, expected=X * 2)


def remainder_of_a_full_tensor(x):
    return paddle.full_like(x, 10) % x


@pytest.mark.static
def test_remainder_of_a_full_tensor(parity):
    parity(remainder_of_a_full_tensor, INTS, expected=10 % INTS)


def sum_of_one_row(x):
    return x.sum(axis=0)


@pytest.mark.static
def test_sum_of_one_row(parity):
    parity(sum_of_one_row, X.reshape(1, 3), expected=X)


def sum_with_a_row_of_zeros(x):
    return paddle.concat([x, paddle.zeros([1, 3])]).sum(axis=0)


@pytest.mark.static
def test_sum_with_a_row_of_zeros(parity):
    parity(
        sum_with_a_row_of_zeros,
        np.zeros((0, 3), "float32"),
        grad=False,
        expected=np.zeros(3, "float32"),
    )


def tensor_is_not_none(x):
    return x * 2 if x is None else x * 3


def test_tensor_is_not_none(parity):
    parity(tensor_is_not_none, X, expected=X * 3)


def float_times_a_cast_mask(x):
    return x * (x > 0).astype(x.dtype)


@pytest.mark.static
def test_float_times_a_cast_mask(parity):
    parity(float_times_a_cast_mask, X, expected=np.maximum(X, 0))


def square_in_place(x):
    return paddle.square_(x * 2)


def test_square_in_place(parity):
    parity(square_in_place, X, grad=False, expected=4 * X * X)


def square_as_a_new_tensor(x):
    return paddle.square(x * 2)


def test_square_as_a_new_tensor(parity):
    parity(square_as_a_new_tensor, X, expected=4 * X * X)


def mask_times_a_float(x):
    return (x > 0) * x


def test_mask_times_a_float(parity):
    parity(mask_times_a_float, np.float32([1.5, -2]), grad=False)


def doubled_if_its_vartype_is_fp32(x):
    return x * 2 if x.dtype == paddle.base.core.VarDesc.VarType.FP32 else x * 3


def test_dtype_equals_its_vartype(parity):
    parity(doubled_if_its_vartype_is_fp32, np.float32([1, 2]), expected=np.float32([2, 4]))


def doubled_if_its_dtype_is_float32(x):
    return x * 2 if x.dtype == paddle.float32 else x * 3


def test_dtype_equals_paddle_float32(parity):
    parity(doubled_if_its_dtype_is_float32, np.float32([1, 2]), expected=np.float32([2, 4]))


SQUARES = np.float32([[[[1, 3, 5, 7], [1, 3, 5, 7]]]])


def area_resize_to_a_tensor_size(image):
    return F.interpolate(image, size=paddle.shape(image)[2:] // 2, mode="area")


def test_area_resize_to_a_tensor_size(parity):
    parity(area_resize_to_a_tensor_size, SQUARES, expected=np.float32([[[[2, 6]]]]))


def area_resize_to_a_list_of_sides(image):
    return F.interpolate(image, size=[image.shape[2] // 2, image.shape[3] // 2], mode="area")


def test_area_resize_to_a_list_of_sides(parity):
    calls = [(SQUARES,), (np.tile(SQUARES, (2, 2)),)]
    expected = [np.float32([[[[2, 6]]]]), np.float32([[[[2, 6, 2, 6], [2, 6, 2, 6]]]])]
    parity(area_resize_to_a_list_of_sides, calls=calls, expected=expected)
