"""How the scan follows names, tells tensors from the rest, and matches the catalogue."""

import pytest
from scans import check, entry, scanned


def test_every_alias_of_a_function_matches(tmp_path):
    check(
        tmp_path,
        """
        import paddle.tensor.ops as m
        from paddle import round as rounded, tensor
        f = paddle.round
        paddle.round(x)  # ?round
        m.round(x)  # ?round
        tensor.round(x)  # ?round
        rounded(x)  # ?round
        f(x)  # ?round
        getattr(paddle, "round")(x)  # ?round
        list(map(paddle.round, xs))  # ?round
        np.round(x), round(x), x.round(), other.paddle.round(x)
        paddle.nn.layer.norm.LayerNorm(4)  # !norm
        isinstance(x, nn.LayerNorm)
        """,
    )


def test_a_function_in_cpp_is_the_one_that_wraps_it(tmp_path):
    entries = [entry("sum", "paddle.sum", release="3.3.0")]
    check(tmp_path, "paddle.tensor.math.sum(x)  # ?sum", entries, old="3.2.2")


def test_scopes_and_shadows(tmp_path):
    check(
        tmp_path,
        """
        def local_import():
            from paddle import uniform
            return uniform([2])  # !uniform
        def elsewhere():
            return uniform([2])
        def parameter(paddle):
            return paddle.uniform([2])
        def local():
            paddle = load()
            return lambda: paddle.uniform([2])
        def bound_further_down():
            return later([2])  # !uniform
        later = paddle.uniform
        [paddle.uniform([2]) for paddle in others]
        (lambda paddle: paddle.uniform([2]))
        class Holder:
            paddle = None
            def method(self):
                return paddle.uniform([2])  # !uniform
        def captured(x):
            match x:
                case [paddle]:
                    paddle.uniform([2])
        def rebound():
            g = paddle.uniform
            g = np.random.uniform
            g([2])
        def either(flag):
            g = paddle.uniform if flag else something
            g([2])  # ?uniform
        """,
    )


def test_a_star_import_hides_a_builtin(tmp_path):
    check(tmp_path, "from paddle import *\nround(x)  # ?round\nuniform([2])  # !uniform\nprint(x)")
    check(tmp_path, "from paddle import *\nfrom numpy import *\nround(x)")
    check(tmp_path, "from paddle import *\nfrom unknown import *\nuniform([2])  # ?uniform")


def test_an_optional_import_is_still_paddle(tmp_path):
    source = """
        try:
            import paddle as pd
        except ImportError:
            pd = None
        pd.uniform([2])  # !uniform
        """
    check(tmp_path, source)


def test_omitted_and_passed_arguments(tmp_path):
    check(
        tmp_path,
        """
        paddle.uniform([2])  # !uniform
        paddle.uniform([2], "float32", max=1)  # !uniform
        paddle.uniform([2], min=-1), paddle.uniform([2], "float32", -1)
        paddle.uniform(*arguments)  # ?uniform
        paddle.uniform([2], **options)  # ?uniform
        paddle.uniform([2], min=-1, **options)
        functools.partial(paddle.uniform, max=2)  # ?uniform
        functools.partial(nn.LayerNorm, epsilon=1e-6)
        F.interpolate(x, None, 2, "bilinear", True)  # ?corners
        F.interpolate(x, align_corners=flag)  # ?corners
        F.interpolate(x, align_corners=False), F.interpolate(x, align_corners=1), F.interpolate(x)
        net = nn.Linear(2, 2)
        net.to(dtype="float16")  # !to
        net.to("cpu", paddle.float16)  # !to
        net.to(dtype=kind)  # ?to
        net.to(dtype="float32"), net.to("cpu"), unknown.to(dtype="float16")
        """,
    )


def test_a_keyword_counts_under_its_other_name(tmp_path):
    entries = [entry("axis", "paddle.squeeze", release="3.3.0", omits=("axis",), certain=True)]
    check(tmp_path, "paddle.squeeze(x, dim=0)\npaddle.squeeze(x)  # !axis", entries, old="3.2.2")


def test_subclasses(tmp_path):
    check(
        tmp_path,
        """
        class Mine(nn.LayerNorm):
            def __init__(self, size):
                super().__init__(size)  # !norm
                super(Mine, self).__init__(size, 1e-6)
                nn.LayerNorm.__init__(self, size)  # !norm
                nn.LayerNorm.__init__(self, size, 1e-6)
                self.to(dtype="float16")  # !to
        class Deeper(Mine):
            def __init__(self):
                super().__init__(4)
            def to(self, dtype):
                self.to(dtype="float16")
                super().to(dtype="float16")  # !to
        class Plain(nn.LayerNorm):
            pass
        class Mixed(Unknown, nn.LayerNorm):
            pass
        Mine(4)
        Plain(4)  # !norm
        Mixed(4)  # ?norm
        """,
    )


def test_methods_and_operators_count_on_tensors_only(tmp_path):
    check(
        tmp_path,
        """
        t, a = paddle.ones([2]), np.ones(2)
        t.round()  # ?round
        t.uniform_()  # !uniform-in-place
        t.uniform_(-1), paddle.Tensor.uniform_(t, -1)
        paddle.Tensor.uniform_(t)  # !uniform-in-place
        (t * 2)[0].astype("float32").T.uniform_()  # !uniform-in-place
        t // 2  # ?floor
        2 // t  # ?floor
        t //= 2  # ?floor
        t.shape[0] // 2  # ?shape
        a.round(), a // 2, a.shape, t.numpy().round(), np.array(t) // 2, t.item() // 2, n // 2
        def annotated(x: paddle.Tensor, y: np.ndarray, z: "paddle.Tensor", w: paddle.Tensor | None):
            x.uniform_(), y.round()  # !uniform-in-place
            z.uniform_()  # !uniform-in-place
            w.uniform_()  # ?uniform-in-place
        class Net(nn.Layer):
            def __init__(self):
                self.linear = nn.Linear(2, 2)
            def forward(self, x, inputs, H, factor=2):
                x.uniform_()  # ?uniform-in-place
                inputs["image"].round()  # ?round
                self.linear(x).uniform_()  # !uniform-in-place
                self.linear.weight.round()  # ?round
                for i, (feature, name) in enumerate(zip(inputs, names)):
                    feature.round(), i // 2, name.round()  # ?round
                self.head(x).round()  # ?round
                H // 2, factor // 2, self.other(x).round()
                if isinstance(x, np.ndarray):
                    x.round()
                x = x.numpy()
                x.round()
            def other(self, x):
                return x.round()
        class NoLayer:
            def forward(self, x):
                return x.round()
        def branches(flag):
            x = y = z = paddle.ones([2])
            if flag:
                x, y = load(), y.numpy()
            elif not flag:
                z = load()
                return
            x.uniform_(), y.round()  # ?uniform-in-place
            z.uniform_()  # !uniform-in-place
        """,
    )


def test_constants_and_modules(tmp_path):
    check(
        tmp_path,
        """
        from paddle import bfloat16
        x.astype(bfloat16)  # ?constant
        from paddle.incubate import asp  # !module
        paddle.incubate.asp.decorate(optimizer)  # !module
        paddle.incubate.nn
        """,
    )


def test_names_that_the_project_exports_again(tmp_path):
    beside = {
        "lib/__init__.py": "from .compat import *\nfrom . import layers\nfrom .loop import spin",
        "lib/compat.py": "from paddle import uniform as draw\nhidden = draw\n__all__ = ['draw']",
        "lib/layers.py": "from .deep.base import Base\nclass Norm(Base): pass",
        "lib/deep/base.py": "from paddle.nn import LayerNorm as Base\nfrom ..layers import Norm",
        "lib/loop.py": "from lib import spin\nfrom . import *",
        "lib/broken.py": "def",
    }
    source = """
        import lib.layers
        from lib import draw, hidden, spin, layers
        from lib.broken import anything
        draw([2])  # !uniform
        lib.compat.hidden([2])  # !uniform
        hidden([2]), spin([2]), anything()
        layers.Norm(4)  # !norm
        """
    check(tmp_path, source, beside=beside)


def test_a_file_that_was_imported_first_is_still_scanned_once(tmp_path):
    files = {
        "a.py": "from b import draw\ndraw([2])",
        "b.py": "from paddle import uniform as draw\ndraw([2])\ndef f():\n    draw([2])",
    }
    found = [(one.file[-4:], one.line) for one in scanned(tmp_path, files).findings]
    assert found == [("a.py", 2), ("b.py", 2), ("b.py", 4)]


@pytest.mark.parametrize(
    ("old", "new", "counts"),
    [("3.1.1", "3.2.0", True), ("3.2.0", "3.3.1", False), ("2.6.2", "3.1.1", False)],
)
def test_an_entry_counts_if_the_upgrade_passes_its_release(tmp_path, old, new, counts):
    check(tmp_path, "paddle.round(x)" + "  # ?round" * counts, old=old, new=new)


def test_no_handler_saves_a_line_from_a_silent_change(tmp_path):
    source = """
        try:
            paddle.uniform([2])  # !uniform
        except Exception:
            pass
        if paddle.__version__ < "3":
            paddle.uniform([2])  # ?uniform
        """
    check(tmp_path, source)
