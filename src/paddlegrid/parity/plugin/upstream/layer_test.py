"""Stands in for PaddleDetection's `test_base`."""

import unittest
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import paddle

from paddlegrid.parity.compat.settings import fresh_programs, seed_programs


class LayerTest(unittest.TestCase):
    """Gives a test a static and a dynamic context that start from one seed."""

    seed = 111

    def _get_place(self, force_to_use_cpu: bool = False) -> str:
        return "cpu" if force_to_use_cpu else str(paddle.device.get_device())

    @contextmanager
    def static_graph(self) -> Iterator[None]:
        paddle.enable_static()
        with fresh_programs():
            seed_programs(self.seed)
            yield

    @contextmanager
    def dynamic_graph(self, force_to_use_cpu: bool = False) -> Iterator[None]:
        paddle.disable_static()
        paddle.device.set_device(self._get_place(force_to_use_cpu))
        seed_programs(self.seed)
        yield

    def get_static_graph_result(
        self, feed: Any, fetch_list: Any, with_lod: bool = False, force_to_use_cpu: bool = False
    ) -> Any:
        executor = paddle.static.Executor(self._get_place(force_to_use_cpu))
        executor.run(paddle.static.default_startup_program())
        return executor.run(feed=feed, fetch_list=fetch_list, return_numpy=not with_lod)
