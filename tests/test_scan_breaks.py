"""Names and parameters that are gone, by the measured surface."""

from scans import check, entry, scanned


def test_names_that_are_gone(tmp_path):
    messages = check(
        tmp_path,
        """
        import paddle.fluid as fluid  # !name-is-gone
        fluid.layers.fc(x)  # !name-is-gone
        paddle.static.nn.sequence_pad(x)  # !name-is-gone
        from paddle.base import LoDTensor, Variable  # !name-is-gone
        config = paddle.inference.Config("model")
        config.enable_lite_engine()  # !name-is-gone
        paddle.static.BuildStrategy().enable_sequential_execution = True  # ?name-is-gone
        """,
    )
    assert messages[1:5] == [
        "`paddle.fluid` is absent on both 2.6.2 and 3.3.1",
        "`paddle.static.nn.sequence_pad` is gone in 3.0.0",
        "`paddle.base.LoDTensor` is gone in 3.0.0",
        "`paddle.inference.Config.enable_lite_engine` is gone in 3.0.0",
    ]


def test_what_only_looks_gone(tmp_path):
    check(
        tmp_path,
        """
        import paddle.cost_model, paddle.jit.sot.utils, paddle.tensorrt
        from paddle.amp.auto_cast import amp_guard
        from paddle.distributed.fleet.utils.hybrid_parallel_util import fused_allreduce_gradients
        paddle.base.core.CUDAGraph, paddle.device.empty_cache, paddle.compat.paddle_triton
        paddle._C_ops.matmul, paddle.__version__, paddle.round.__name__
        paddle.incubate.optimizer.LBFGS().step(closure)
        nn.Linear(2, 2).weight, nn.Linear(2, 2).set_by_the_user
        nn.Linear(2, 2).state_dict(include_sublayers=True)
        paddle.scatter_(x, index=i, updates=u)
        paddle.vsplit(x, 2), nn.Dropout(0.5, None), nn.Embedding(4, 4, None, False)
        """,
    )


def test_a_name_that_the_project_puts_back(tmp_path):
    files = {"a.py": "import paddle\npaddle.fluid.core", "b.py": "import paddle\npaddle.fluid = 1"}
    assert scanned(tmp_path, files).findings == []


def test_keywords_and_positions(tmp_path):
    messages = check(
        tmp_path,
        """
        paddle.vsplit(x, num_or_sections=2)  # !keyword-is-gone
        nn.Dropout(0.5, 1)  # !argument-moved
        nn.LayerNorm(4, 1e-5, attribute)  # !argument-moved
        paddle.distributed.fleet.meta_parallel.LayerDesc(layer_func=f)  # !keyword-is-gone
        paddle.framework.OpProtoHolder().update_op_proto()  # !argument-is-required
        paddle.logical_and(x, y, out)  # ?argument-moved
        paddle.ones([2]).cumprod(0, "float64")  # !argument-moved
        nn.Dropout(0.5, axis=1), nn.Dropout(*arguments), nn.Conv2D(1, 1, 1, 1, 0, 1, 1)
        """,
    )
    assert messages[:3] == [
        "`paddle.vsplit` no longer takes `num_or_sections=`: `num_or_indices` is in its place",
        "argument 2 of `paddle.nn.Dropout` was `axis`, and is now `inplace`",
        "`weight_attr` of `paddle.nn.LayerNorm` is keyword-only, but is passed by position",
    ]
    check(tmp_path, "nn.Dropout(0.5, 1)", new="3.2.2")


def test_an_entry_lends_its_id_to_the_break_that_it_covers(tmp_path):
    entries = [
        entry("sections", "paddle.vsplit", passes={"num_or_sections": ()}, silent=False),
        entry("sequences", "paddle.static.nn.sequence_pad", silent=False),
        entry("values", "paddle.nn.Dropout"),
    ]
    source = """
        paddle.vsplit(x, num_or_sections=2)  # !sections
        paddle.static.nn.sequence_pad(x)  # !sequences
        from paddle.static.nn import sequence_pad  # !sequences
        nn.Dropout(0.5, 1)  # !argument-moved ?values
        """
    check(tmp_path, source, entries)


def test_guards(tmp_path):
    check(
        tmp_path,
        """
        try:
            from paddle.fluid import core  # ?name-is-gone
        except ImportError:
            from paddle.base import core
        core.VarDesc
        try:
            import paddle.fluid as fluid  # ?name-is-gone
            HAS_FLUID = True
        except (OSError, ModuleNotFoundError):
            fluid, HAS_FLUID = None, False
        fluid.io  # ?name-is-gone
        if HAS_FLUID:
            paddle.fluid  # ?name-is-gone
        try:
            paddle.fluid  # !name-is-gone
            nn.Dropout(0.5, 1)  # ?argument-moved
        except TypeError:
            pass
        finally:
            paddle.fluid  # !name-is-gone
        with contextlib.suppress(AttributeError):
            paddle.fluid  # ?name-is-gone
        hasattr(paddle, "fluid") and paddle.fluid  # ?name-is-gone
        getattr(paddle, "fluid", None)
        OLD = int(paddle.version.major) < 3
        paddle.fluid if OLD else None  # ?name-is-gone
        if is_paddle_v3():
            pass
        else:
            paddle.fluid  # ?name-is-gone
        def is_old():
            return paddle.__version__ < "2.5"
        is_old() and paddle.fluid  # ?name-is-gone
        metadata.version("paddlepaddle") < "2.5" and paddle.fluid  # ?name-is-gone
        def leaves_early():
            if paddle.__version__ >= "2.5":
                return
            paddle.fluid  # ?name-is-gone
        class Model(nn.Layer):
            def method(self):
                if self.version == 2 and hasattr(self, "head"):
                    paddle.fluid  # !name-is-gone
        paddle.fluid  # !name-is-gone
        """,
    )


def test_a_postponed_annotation_does_not_fail(tmp_path):
    source = "import paddle\ndef f(x: paddle.base.LoDTensor): pass"
    files = {"a.py": source, "b.py": f"from __future__ import annotations\n{source}"}
    assert [one.level for one in scanned(tmp_path, files).findings] == ["certain", "possible"]
