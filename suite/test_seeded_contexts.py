"""A layer built from one seed gives one result in a static Program and in eager."""

import numpy as np
import paddle
import pytest
from paddle import nn
from test_base import LayerTest

IMAGES = np.linspace(-1, 1, 96, dtype="float32").reshape(2, 3, 4, 4)


@pytest.mark.modes("static")
class TestOneSeedInBothContexts(LayerTest):
    def assert_one_result(self, build, values):
        with self.static_graph():
            data = paddle.static.data("data", values.shape, values.dtype)
            (static,) = self.get_static_graph_result({"data": values}, [build()(data)])
        with self.dynamic_graph():
            eager = build()(paddle.to_tensor(values)).numpy()
        assert np.ptp(eager) > 0.1
        assert (static.shape, static.dtype) == (eager.shape, eager.dtype)
        np.testing.assert_allclose(static, eager, rtol=1e-6, atol=1e-6)

    def test_linear(self):
        self.assert_one_result(lambda: nn.Linear(4, 5), IMAGES)

    def test_convolution(self):
        self.assert_one_result(lambda: nn.Conv2D(3, 2, 3), IMAGES)

    def test_embedding(self):
        self.assert_one_result(lambda: nn.Embedding(6, 4), np.array([5, 0, 2]))
