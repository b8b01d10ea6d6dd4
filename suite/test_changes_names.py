"""What an upgrade changes in eager: names, parameters, empty tensors, aliases and layers."""

import inspect
import io
from importlib import import_module

import numpy as np
import paddle
import paddle.distributed as dist
import paddle.nn.functional as F
import pytest
from paddle import nn

pytestmark = [pytest.mark.full, pytest.mark.modes("eager")]

VECTOR = np.float32([1, 2, 3])
SQUARE = np.float32([[1, 2], [3, 4]])
MATRIX = np.float32([[1, 2, 3], [4, 5, 6]])
NO_ROWS = np.zeros([0, 3], "float32")


def dropout_mode_by_position(x):
    return F.dropout(x, 0.5, None, False, "downscale_in_infer")


def dropout_training_by_position(x):
    return F.dropout(x, 0.5, None, False)


def dropout_options_by_keyword(x):
    layer = nn.Dropout(0.5, axis=1, mode="downscale_in_infer")
    layer.eval()
    return F.dropout(x, 0.5, None, False, mode="downscale_in_infer"), layer(x)


def test_dropout_mode_by_position(parity):
    parity(dropout_mode_by_position, SQUARE, grad=False)


def test_dropout_training_by_position(parity):
    parity(dropout_training_by_position, SQUARE, grad=False)


def test_dropout_options_by_keyword(parity):
    parity(dropout_options_by_keyword, SQUARE, grad=False)


def embedding_sparse_by_position(weight):
    return F.embedding(paddle.to_tensor([1]), weight.clone(), None, True)


def embedding_dense_by_position(weight):
    return F.embedding(paddle.to_tensor([1]), weight.clone(), None, False)


def embedding_options_by_keyword(weight):
    ids = paddle.to_tensor([1])
    layer = nn.Embedding(2, 2, sparse=True, weight_attr=nn.initializer.Constant(3))
    return F.embedding(ids, weight, None, sparse=True), layer(ids)


def test_embedding_sparse_by_position(parity):
    parity(embedding_sparse_by_position, SQUARE, grad=False)


def test_embedding_dense_by_position(parity):
    parity(embedding_dense_by_position, SQUARE, grad=False)


def test_embedding_options_by_keyword(parity):
    parity(embedding_options_by_keyword, SQUARE, grad=False)


def step_of_adamw(*options, **keywords):
    weight = paddle.create_parameter([2], "float32", attr=nn.initializer.Constant(1))
    optimizer = paddle.optimizer.AdamW(0.1, 0.9, 0.999, 1e-8, [weight], 0.5, *options, **keywords)
    weight.sum().backward()
    optimizer.step()
    return weight.detach()


def test_adamw_decay_filter_by_position(parity):
    parity(lambda: step_of_adamw(None, lambda name: False), grad=False)


def test_adamw_weight_decay_by_position(parity):
    parity(step_of_adamw, grad=False)


def test_adamw_decay_filter_by_keyword(parity):
    parity(lambda: step_of_adamw(apply_decay_param_fun=lambda name: False), grad=False)


def prefetch_of_loader(*options, **keywords):
    rows = paddle.io.TensorDataset([paddle.ones([2, 1])])
    first = (rows, None, None, True, None, 1, False, False, None, 0, True)
    return paddle.io.DataLoader(*first, *options, **keywords).prefetch_factor


def test_loader_prefetch_by_position(parity):
    parity(lambda: prefetch_of_loader(4))


def test_loader_with_eleven_positions(parity):
    parity(prefetch_of_loader)


def test_loader_prefetch_by_keyword(parity):
    parity(lambda: prefetch_of_loader(prefetch_factor=4))


def roles_in_alltoall(*args, **keywords):
    return dict(inspect.signature(dist.alltoall_single).bind(*args, **keywords).arguments)


def alltoall_by_position():
    return roles_in_alltoall("sent", "received")


def alltoall_by_keyword():
    return roles_in_alltoall(in_tensor="sent", out_tensor="received")


def order_of_stream_alltoall():
    return list(inspect.signature(dist.stream.alltoall_single).parameters)[:2]


def test_alltoall_by_position(parity):
    parity(alltoall_by_position)


def test_order_of_stream_alltoall(parity):
    parity(order_of_stream_alltoall)


def test_alltoall_by_keyword(parity):
    parity(alltoall_by_keyword)


def depth_of_fused_transformer(*options, **keywords):
    first = (2, 1, 2, 0.0, "gelu", True, *[None] * 12)
    return len(paddle.incubate.nn.FusedMultiTransformer(*first, *options, **keywords).ln_scales)


def test_fused_depth_by_position(parity):
    parity(lambda: depth_of_fused_transformer(1e-5, 2), grad=False)


def test_fused_epsilon_by_position(parity):
    parity(lambda: depth_of_fused_transformer(1e-5, num_layers=2), grad=False)


def test_fused_options_by_keyword(parity):
    parity(lambda: depth_of_fused_transformer(epsilon=1e-5, num_layers=2), grad=False)


def weight_shape_of_conv(*options, **keywords):
    return list(nn.Conv2D(1, 2, 3, 1, 0, 1, 1, *options, **keywords).weight.shape)


def test_conv_padding_mode_by_position(parity):
    parity(lambda: weight_shape_of_conv("zeros"))


def test_conv_groups_by_position(parity):
    parity(weight_shape_of_conv)


def test_conv_options_by_keyword(parity):
    parity(
        lambda: weight_shape_of_conv(
            padding_mode="zeros", weight_attr=None, bias_attr=False, data_format="NCHW"
        ),
        grad=False,
    )


def norm_and_cumprod_options_by_keyword(x):
    group_norm = nn.GroupNorm(1, 3, 1e-5, bias_attr=None, data_format="NCHW")
    return (
        nn.LayerNorm(3, 1e-5, weight_attr=False)(x),
        group_norm(x[:, :, None, None]),
        paddle.cumprod(x, 0, dtype="float64"),
    )


def test_layer_norm_weight_by_position(parity):
    parity(lambda x: nn.LayerNorm(3, 1e-5, False)(x), MATRIX, grad=False)


def test_layer_norm_epsilon_by_position(parity):
    parity(lambda x: nn.LayerNorm(3, 1e-5)(x), MATRIX, grad=False)


def test_norm_and_cumprod_options_by_keyword(parity):
    parity(norm_and_cumprod_options_by_keyword, MATRIX, grad=False)


def out_of_logical_and(x):
    out = paddle.zeros([3], "bool")
    paddle.logical_and(x > 1, x < 3, out=out)
    return out


def logical_and_with_out(x):
    return paddle.logical_and(x > 1, x < 3, out=paddle.zeros([3], "bool"))


def test_out_of_logical_and(parity):
    parity(out_of_logical_and, VECTOR, grad=False)


def test_result_of_logical_and_with_out(parity):
    parity(logical_and_with_out, VECTOR, grad=False)


def test_logical_and_without_out(parity):
    parity(lambda x: paddle.logical_and(x > 1, x < 3), VECTOR, grad=False)


FOUR_ROWS = np.float32([[1], [2], [3], [4]])


def test_vsplit_by_a_list(parity):
    parity(lambda x: [len(part) for part in paddle.vsplit(x, [1, 3])], FOUR_ROWS, grad=False)


def test_vsplit_by_a_number(parity):
    parity(lambda x: [len(part) for part in paddle.vsplit(x, 2)], FOUR_ROWS, grad=False)


def test_split_by_sizes(parity):
    parity(lambda x: paddle.split(x, [1, 3], axis=0), FOUR_ROWS, grad=False)


def arguments_of_event(**keywords):
    return dict(inspect.signature(paddle.device.Event).bind(**keywords).arguments)


def test_event_with_a_device(parity):
    parity(lambda: arguments_of_event(device="gpu:0", enable_timing=True), grad=False)


def test_event_with_no_arguments(parity):
    parity(arguments_of_event)


def test_event_options_by_keyword(parity):
    parity(lambda: arguments_of_event(enable_timing=True))


AXES = ["data", "pipe", "sharding", "sep", "model"]


def model_axis(**keywords):
    return dist.fleet.CommunicateTopology(**keywords).get_dim("model")


def test_topology_of_five_sizes(parity):
    parity(lambda: model_axis(dims=[2, 1, 1, 1, 2]), grad=False)


def test_default_topology(parity):
    parity(model_axis)


def test_topology_with_names(parity):
    parity(lambda: model_axis(hybrid_group_names=AXES, dims=[2, 1, 1, 1, 2]), grad=False)


def shard_stops_gradient(x):
    return dist.shard_tensor(x, dist.ProcessMesh([0], ["x"]), [dist.Replicate()]).stop_gradient


def trainable():
    return paddle.to_tensor([1.0, 2.0], stop_gradient=False)


def test_shard_of_a_trainable_tensor(parity):
    parity(lambda: shard_stops_gradient(trainable()))


def test_shard_of_a_constant(parity):
    parity(lambda: shard_stops_gradient(paddle.ones([2])))


def test_shard_of_a_detached_tensor(parity):
    parity(lambda: shard_stops_gradient(trainable().detach()))


def test_declared_default_of_var(parity):
    parity(lambda: str(inspect.signature(paddle.var).parameters["unbiased"].default))


def test_var_with_its_default(parity):
    parity(lambda x: paddle.var(x), VECTOR, grad=False)


def test_var_with_unbiased_given(parity):
    parity(lambda x: paddle.var(x, unbiased=True), VECTOR, grad=False)


def padded_sequences(x):
    parts = paddle.split(x, [2, 1])
    return paddle.stack([F.pad(part, [0, 2 - len(part)]) for part in parts])


def test_name_of_sequence_pad(parity):
    parity(lambda: paddle.static.nn.sequence_pad.__name__)


def test_name_of_sequence_pool(parity):
    parity(lambda: paddle.static.nn.sequence_pool.__name__)


def test_sequences_padded_by_hand(parity):
    parity(padded_sequences, VECTOR, grad=False)


def test_name_of_data_norm(parity):
    parity(lambda: paddle.static.nn.data_norm.__name__)


def test_name_of_static_batch_norm(parity):
    parity(lambda: paddle.static.nn.batch_norm.__name__)


def filled(holder):
    holder.set(VECTOR, paddle.CPUPlace())
    return np.array(holder).tolist()


def test_lod_tensor_of_base(parity):
    parity(lambda: filled(paddle.base.LoDTensor()))


def test_lod_tensor_of_core(parity):
    parity(lambda: filled(paddle.base.core.LoDTensor()))


def test_tensor_of_base(parity):
    parity(lambda: filled(paddle.base.Tensor()))


def test_execution_strategy(parity):
    parity(lambda: paddle.static.ExecutionStrategy().num_threads)


def test_build_strategy(parity):
    parity(lambda: paddle.static.BuildStrategy().fuse_bn_act_ops)


def test_config_asks_for_lite(parity):
    parity(lambda: paddle.inference.Config().lite_engine_enabled())


def test_config_asks_for_tensorrt(parity):
    parity(lambda: paddle.inference.Config().tensorrt_engine_enabled())


def tensor_under_guard():
    with paddle.base.dygraph.guard():
        return paddle.to_tensor(VECTOR)


def test_to_variable(parity):
    parity(lambda: paddle.base.dygraph.to_variable(VECTOR))


def test_dygraph_guard(parity):
    parity(tensor_under_guard)


def test_to_tensor_for_to_variable(parity):
    parity(lambda: paddle.to_tensor(VECTOR))


def test_fused_ec_moe(parity):
    parity(lambda: len(paddle.incubate.nn.FusedEcMoe(2, 2, 2, "gelu").parameters()), grad=False)


def test_fused_linear(parity):
    parity(lambda: len(paddle.incubate.nn.FusedLinear(2, 2).parameters()), grad=False)


def name_of_saver(module):
    return import_module(module).save_state_dict.__name__


def test_saver_from_checkpoint_module(parity):
    parity(lambda: name_of_saver("paddle.distributed.checkpoint.save_state_dict"))


def test_saver_from_distributed(parity):
    parity(lambda: name_of_saver("paddle.distributed"))


def test_public_checkpoint_functions(parity):
    parity(lambda: (dist.save_state_dict.__name__, dist.load_state_dict.__name__), grad=False)


def test_dist_attr(parity):
    parity(lambda x: x.dist_attr is not None, VECTOR, grad=False)


def test_process_mesh(parity):
    parity(lambda x: x.process_mesh is not None, VECTOR, grad=False)


def test_is_dist(parity):
    parity(lambda x: x.is_dist(), VECTOR, grad=False)


def tag_and_xpu_version():
    version = paddle.version
    return getattr(version, "is_tagged", None) or getattr(version, "istaged", False), version.xpu()


def test_istaged_and_xpu_version(parity):
    parity(lambda: (paddle.version.istaged, paddle.version.xpu_version), grad=False)


def test_cuda_version(parity):
    parity(lambda: paddle.version.cuda_version)


def test_tag_under_either_name(parity):
    parity(tag_and_xpu_version)


def test_name_of_static_shape_helper(parity):
    parity(lambda: paddle.utils.try_set_static_shape_tensor.__name__)


def test_name_of_try_import(parity):
    parity(lambda: paddle.utils.try_import.__name__)


def described(shape):
    return str(shape), shape == (2, 3), type(shape) is list


def test_shape_as_text_and_against_a_tuple(parity):
    parity(lambda x: described(x.shape), MATRIX, grad=False)


def test_shape_against_a_list(parity):
    parity(lambda x: (x.shape == [2, 3], isinstance(x.shape, list)), MATRIX, grad=False)


def test_list_of_a_shape(parity):
    parity(lambda x: described(list(x.shape)), MATRIX, grad=False)


def saved_and_loaded(value):
    file = io.BytesIO()
    paddle.save({"value": value}, file)
    file.seek(0)
    return paddle.load(file)


def test_shape_is_saved(parity):
    parity(lambda x: saved_and_loaded(x.shape), MATRIX, grad=False)


def test_rank_is_saved(parity):
    parity(lambda x: saved_and_loaded(x.ndim), MATRIX, grad=False)


def test_list_of_a_shape_is_saved(parity):
    parity(lambda x: saved_and_loaded(list(x.shape)), MATRIX, grad=False)


def kind_of_number(size):
    return callable(size), type(size) is int


def test_kind_of_size(parity):
    parity(lambda x: kind_of_number(x.size), MATRIX, grad=False)


def test_value_of_size(parity):
    parity(lambda x: (x.size + 1, isinstance(x.size, int)), MATRIX, grad=False)


def test_int_of_size(parity):
    parity(lambda x: kind_of_number(int(x.size)), MATRIX, grad=False)


def text_and_number():
    loss = paddle.to_tensor(0.5)
    return f"{loss!s}", f"{loss.item()}"


def test_f_string_of_a_zero_dim_tensor(parity):
    parity(lambda: f"{paddle.to_tensor(0.5)}")


def test_f_string_of_a_vector(parity):
    parity(lambda: f"{paddle.to_tensor([0.5])}")


def test_f_string_of_text_and_number(parity):
    parity(text_and_number)


def source_after_write(x, convert):
    source = x.clone()
    convert(source)[0] = 9
    return source


def test_write_after_astype_to_same_dtype(parity):
    parity(lambda x: source_after_write(x, lambda y: y.astype("float32")), VECTOR, grad=False)


def test_write_after_astype_to_another_dtype(parity):
    parity(lambda x: source_after_write(x, lambda y: y.astype("float64")), VECTOR, grad=False)


def test_write_after_cast_to_same_dtype(parity):
    parity(lambda x: source_after_write(x, lambda y: y.cast("float32")), VECTOR, grad=False)


def test_gradient_through_data(parity):
    parity(lambda x: x * x.data, VECTOR)


def test_values_of_data(parity):
    parity(lambda x: x * x.data, VECTOR, grad=False)


def test_gradient_without_data(parity):
    parity(lambda x: (x * x, x * x.detach()), VECTOR)


def written_through_mask(x, values):
    out = x.clone()
    out[x > 2] = values
    return out


def test_whole_tensor_through_a_mask(parity):
    parity(lambda x: written_through_mask(x, x * 10), SQUARE, grad=False)


def test_number_through_a_mask(parity):
    parity(lambda x: written_through_mask(x, 10.0), SQUARE, grad=False)


def test_where_for_a_whole_tensor(parity):
    parity(lambda x: paddle.where(x > 2, x * 10, x), SQUARE, grad=False)


def or_refused(read):
    try:
        return str(read().tolist())
    except (ValueError, IndexError):
        return "refused"


def checked_reads(x):
    return (
        or_refused(lambda: paddle.gather_nd(x, paddle.to_tensor([[0, 3]]))),
        or_refused(lambda: paddle.index_select(x, paddle.to_tensor([3]), axis=1)),
    )


def test_index_list_out_of_range(parity):
    parity(lambda x: or_refused(lambda: x[[0], [3]]), MATRIX, grad=False)


def test_index_list_in_range(parity):
    parity(lambda x: or_refused(lambda: x[[0], [2]]), MATRIX, grad=False)


def test_gather_nd_and_index_select_out_of_range(parity):
    parity(checked_reads, MATRIX, grad=False)


def test_backward_slice_past_the_start(parity):
    parity(lambda x: x[2:-4:-1], VECTOR, grad=False)


def test_backward_slice_to_the_start(parity):
    parity(lambda x: x[2:-3:-1], VECTOR, grad=False)


def test_backward_slices_with_plain_ends(parity):
    parity(lambda x: (x[2::-1], x[2:0:-1]), VECTOR, grad=False)


def copied_into(x, part):
    out = x.clone()
    out[part].copy_(paddle.to_tensor([7.0, 8.0]), True)
    return out


def column_assigned(x):
    out = x.clone()
    out[:, 0] = paddle.to_tensor([7.0, 8.0])
    return out


def test_copy_into_a_column(parity):
    parity(lambda x: copied_into(x, np.s_[:, 0]), MATRIX, grad=False)


def test_copy_into_a_row(parity):
    parity(lambda x: copied_into(x, np.s_[0, :2]), MATRIX, grad=False)


def test_column_assigned_by_index(parity):
    parity(column_assigned, MATRIX, grad=False)


def through_attribute(x, name, layers):
    model = nn.Layer()
    setattr(model, name, layers)
    for layer in getattr(model, name):
        x = layer(x)
    return x


def test_sublayers_named_modules(parity):
    parity(lambda x: through_attribute(x, "modules", nn.LayerList([nn.ReLU()])), VECTOR, grad=False)


def test_plain_list_named_modules(parity):
    parity(lambda x: through_attribute(x, "modules", [nn.ReLU()]), VECTOR, grad=False)


def test_sublayers_named_blocks(parity):
    parity(lambda x: through_attribute(x, "blocks", nn.LayerList([nn.ReLU()])), VECTOR, grad=False)


def state_after(convert):
    layer = nn.Linear(1, 1)
    layer.register_buffer("scale", paddle.ones([1]))
    convert(layer)
    return layer.bias.detach(), layer.scale


def test_layer_astype_to_float64(parity):
    parity(lambda: state_after(lambda layer: layer.astype("float64")))


def test_layer_astype_to_its_own_dtype(parity):
    parity(lambda: state_after(lambda layer: layer.astype("float32")))


def test_layer_to_float64(parity):
    parity(lambda: state_after(lambda layer: layer.to(dtype="float64")))


def test_places_compared(parity):
    parity(lambda x, y: x.place == y.place, VECTOR, SQUARE, grad=False)


def test_place_asked_for_its_kind(parity):
    parity(lambda x: x.place.is_cpu_place(), VECTOR, grad=False)


def test_places_compared_as_text(parity):
    parity(lambda x, y: str(x.place) == str(y.place), VECTOR, SQUARE, grad=False)


def test_add_n_of_empty_tensors(parity):
    parity(lambda x: paddle.add_n([x, x]), NO_ROWS, grad=False)


def test_add_n_of_matrices(parity):
    parity(lambda x: paddle.add_n([x, x]), MATRIX, grad=False)


def test_plus_of_empty_tensors(parity):
    parity(lambda x: x + x, NO_ROWS, grad=False)


def test_unique_of_an_empty_matrix(parity):
    parity(lambda x: paddle.unique(x), NO_ROWS, grad=False)


def test_unique_of_an_empty_vector(parity):
    parity(lambda x: paddle.unique(x), np.float32([]), grad=False)


def test_unique_of_a_flattened_empty_matrix(parity):
    parity(lambda x: paddle.unique(x.flatten()), NO_ROWS, grad=False)


NO_BOXES = np.zeros([2, 0, 6], "float32")


def test_empty_tensor_reshaped_with_zeros(parity):
    parity(lambda x: x.reshape([0, 0, 3, 2]), NO_BOXES, grad=False)


def test_full_tensor_reshaped_with_zeros(parity):
    parity(lambda x: x.reshape([0, 0, 3, 2]), np.ones([2, 1, 6], "float32"), grad=False)


def test_empty_tensor_reshaped_with_sizes(parity):
    parity(lambda x: x.reshape([x.shape[0], x.shape[1], 3, 2]), NO_BOXES, grad=False)


def test_view_of_an_empty_tensor(parity):
    parity(lambda x: x.view(x.shape), NO_ROWS, grad=False)


def test_view_of_a_matrix(parity):
    parity(lambda x: x.view(x.shape), MATRIX, grad=False)


def test_reshape_of_an_empty_tensor(parity):
    parity(lambda x: x.reshape(x.shape), NO_ROWS, grad=False)


def test_larger_view_of_an_empty_tensor(parity):
    parity(lambda x: list(x.view([2, 3]).shape), NO_ROWS, grad=False)


def test_view_of_the_same_size(parity):
    parity(lambda x: list(x.view([2, 3]).shape), MATRIX, grad=False)


def test_zeros_for_a_larger_view(parity):
    parity(lambda x: list(paddle.zeros([2, 3], x.dtype).shape), NO_ROWS, grad=False)


def added_where_above(x, least):
    index = paddle.nonzero(x > least)
    return paddle.scatter_nd_add(x, index, paddle.ones([len(index)]))


def added_if_any_is_above(x, least):
    index = paddle.nonzero(x > least)
    return paddle.scatter_nd_add(x, index, paddle.ones([len(index)])) if index.shape[0] else x


def test_scatter_nd_add_of_no_rows(parity):
    parity(lambda x: added_where_above(x, 9), VECTOR, grad=False)


def test_scatter_nd_add_of_one_row(parity):
    parity(lambda x: added_where_above(x, 2), VECTOR, grad=False)


def test_scatter_nd_add_is_skipped(parity):
    parity(lambda x: added_if_any_is_above(x, 9), VECTOR, grad=False)


NO_LABELS = np.int64([])


def counts_or_zeros(x):
    return paddle.histogram(x, 2) if x.size else paddle.zeros([2], "int64")


def test_histogram_of_no_labels(parity):
    parity(lambda x: paddle.histogram(x, 2), NO_LABELS, grad=False)


def test_histogram_of_labels(parity):
    parity(lambda x: paddle.histogram(x, 2), np.int64([1, 2]), grad=False)


def test_zeros_for_an_empty_histogram(parity):
    parity(counts_or_zeros, NO_LABELS, grad=False)


NO_PAIRS = np.zeros([0, 3, 2], "float32")


def test_as_complex_of_an_empty_tensor(parity):
    parity(lambda x: paddle.as_complex(x), NO_PAIRS, grad=False)


def test_as_complex_of_pairs(parity):
    parity(lambda x: paddle.as_complex(x), SQUARE, grad=False)


def test_complex_of_empty_parts(parity):
    parity(lambda x: paddle.complex(x[..., 0], x[..., 1]), NO_PAIRS, grad=False)


NO_PATCHES = np.zeros([0, 4, 1], "float32")


def folded_or_empty(x):
    return F.fold(x, [2, 2], 2) if x.shape[0] else paddle.zeros([0, 1, 2, 2])


def test_fold_of_an_empty_batch(parity):
    parity(lambda x: F.fold(x, [2, 2], 2), NO_PATCHES, grad=False)


def test_fold_of_one_sample(parity):
    parity(lambda x: F.fold(x, [2, 2], 2), SQUARE.reshape(1, 4, 1), grad=False)


def test_fold_is_skipped(parity):
    parity(folded_or_empty, NO_PATCHES, grad=False)


NO_SPECTRA = np.zeros([0, 5, 13], "complex64")


def signals_or_empty(x):
    return paddle.signal.istft(x, 8) if x.shape[0] else paddle.zeros([0, 24])


def test_istft_of_an_empty_batch(parity):
    parity(lambda x: paddle.signal.istft(x, 8), NO_SPECTRA, grad=False)


def test_istft_of_one_signal(parity):
    parity(lambda x: paddle.signal.istft(x, 8), np.ones([1, 5, 13], "complex64"), grad=False)


def test_istft_is_skipped(parity):
    parity(signals_or_empty, NO_SPECTRA, grad=False)


def outer_or_empty(x, y):
    return paddle.outer(x, y) if x.size and y.size else paddle.zeros([x.size, y.size])


def test_outer_of_an_empty_vector(parity):
    parity(lambda x, y: paddle.outer(x, y), np.float32([]), VECTOR, grad=False)


def test_outer_of_two_vectors(parity):
    parity(lambda x, y: paddle.outer(x, y), np.float32([2]), VECTOR, grad=False)


def test_outer_is_skipped(parity):
    parity(outer_or_empty, np.float32([]), VECTOR, grad=False)


def gram(x):
    return paddle.matmul(x, x.transpose([0, 2, 1]))


def gram_or_empty(x):
    return gram(x) if x.shape[0] else paddle.zeros([0, x.shape[1], x.shape[1]])


def test_matmul_of_an_empty_batch(parity):
    parity(gram, NO_PAIRS, grad=False)


def test_matmul_of_a_batch(parity):
    parity(gram, MATRIX.reshape(1, 3, 2), grad=False)


def test_matmul_is_skipped(parity):
    parity(gram_or_empty, NO_PAIRS, grad=False)


def test_name_of_fused_moe(parity):
    parity(lambda: paddle.incubate.nn.functional.fused_moe.__name__)


def test_name_of_fused_linear(parity):
    parity(lambda: paddle.incubate.nn.functional.fused_linear.__name__)


def test_fusion_utils_as_an_attribute(parity):
    parity(lambda: paddle.optimizer.fusion_utils.__name__)


def test_lr_as_an_attribute(parity):
    parity(lambda: paddle.optimizer.lr.__name__)


def through_dlpack(x):
    return paddle.utils.dlpack.from_dlpack(paddle.utils.dlpack.to_dlpack(x)).clone()


def test_dlpack_stream_by_position(parity):
    parity(lambda x: type(x.__dlpack__(None)).__name__, VECTOR, grad=False)


def test_capsule_of_to_dlpack(parity):
    parity(lambda x: type(paddle.utils.dlpack.to_dlpack(x)).__name__, VECTOR, grad=False)


def test_round_trip_through_dlpack(parity):
    parity(through_dlpack, VECTOR, grad=False)


TOKENS = SQUARE.reshape(1, 2, 1, 2) / 4


def attended(x, *options):
    return F.scaled_dot_product_attention(x, x, x, None, 0.0, False, False, *options)


def test_attention_backend_by_position(parity):
    parity(lambda x: attended(x, None, "math"), TOKENS, grad=False)


def test_attention_with_eight_positions(parity):
    parity(lambda x: attended(x, None), TOKENS, grad=False)


def test_attention_without_backend(parity):
    parity(attended, TOKENS, grad=False)


def bound_names(name, **keywords):
    return list(inspect.signature(getattr(F, name)).bind_partial(**keywords).arguments)


def test_varlen_attention_with_dropout(parity):
    parity(lambda: bound_names("flash_attention_v3_varlen", dropout=0.1), grad=False)


def test_attention_with_dropout(parity):
    parity(lambda: bound_names("scaled_dot_product_attention", dropout_p=0.1), grad=False)


def columns_written(x, axes):
    out = x.clone()
    out[:, [0, 2]] = paddle.to_tensor([7.0, 8.0])[axes]
    return out


def test_vector_written_to_listed_columns(parity):
    parity(lambda x: columns_written(x, np.s_[:]), MATRIX, grad=False)


def test_row_written_to_listed_columns(parity):
    parity(lambda x: columns_written(x, np.s_[None, :]), MATRIX, grad=False)


def test_column_written_to_listed_columns(parity):
    parity(lambda x: columns_written(x, np.s_[:, None]), MATRIX, grad=False)


def hooked(hook):
    layer = nn.Linear(1, 1)
    layer.register_state_dict_hook(hook)
    return layer


def with_extra(state):
    return {**state, "extra": paddle.ones([1])}


def add_extra(state):
    state.update(extra=paddle.ones([1]))


def test_hook_of_a_sublayer_returns_a_dict(parity):
    parity(lambda: " ".join(nn.Sequential(hooked(with_extra)).state_dict()))


def test_hook_of_the_layer_returns_a_dict(parity):
    parity(lambda: " ".join(hooked(with_extra).state_dict()))


def test_hook_of_a_sublayer_changes_its_dict(parity):
    parity(lambda: " ".join(nn.Sequential(hooked(add_extra)).state_dict()))


def from_own_capsule(x):
    return paddle.utils.dlpack.from_dlpack(paddle.utils.dlpack.to_dlpack(x))


def test_write_after_from_dlpack(parity):
    parity(lambda x: source_after_write(x, from_own_capsule), VECTOR, grad=False)


def test_read_after_from_dlpack(parity):
    parity(lambda x: from_own_capsule(x) * 2, VECTOR, grad=False)


def test_write_to_a_clone_after_from_dlpack(parity):
    parity(lambda x: source_after_write(x, through_dlpack), VECTOR, grad=False)


def plain_softmax_and_unfold(x):
    return F.softmax(x, axis=1), nn.Unfold(2)(x[None, None])


def test_softmax_of_compat(parity):
    parity(lambda x: paddle.compat.softmax(x, dim=1), SQUARE, grad=False)


def test_softmax_of_functional(parity):
    parity(lambda x: F.softmax(x, axis=1), SQUARE, grad=False)


def test_plain_softmax_and_unfold(parity):
    parity(plain_softmax_and_unfold, SQUARE, grad=False)


def memory_functions(module):
    return [
        one.__name__
        for one in (module.empty_cache, module.memory_allocated, module.memory_reserved)
    ]


def test_memory_functions_of_device(parity):
    parity(lambda: memory_functions(paddle.device))


def test_name_of_synchronize(parity):
    parity(lambda: paddle.device.synchronize.__name__)


def test_memory_functions_of_cuda(parity):
    parity(lambda: memory_functions(paddle.device.cuda))
