"""How far a value may be from eager's, as a share."""

from paddlegrid.schema.modes import Mode

#: `ast`, `sot`, `static` and `saved` run eager's kernels: a few units in the last place.
TIGHT = {"float16": 2e-3, "bfloat16": 1.6e-2, "float32": 1e-6, "float64": 4e-15}
#: A Predictor fuses operators, oneDNN has its own kernels, and so may another release.
LOOSE = {"float16": 1e-2, "bfloat16": 5e-2, "float32": 1e-4, "float64": 1e-12}
REAL_PART = {"complex64": "float32", "complex128": "float64"}
#: A compiled backward pass adds the same terms in another order.
GRADIENT_FACTOR = 10
#: For the fuzzer's programs, in any mode and dtype.
GENERATED_SHARE = 1e-3


def floor_of(dtype: str, share: float, factor: float = 1) -> float:
    """What any value may be off by beside its own share, in a tensor whose values reach 1.

    Functions such as tanh and erf round at the size of 1, however small their result, and other
    kernels only approximate them.
    """
    return min(share, max(TIGHT.get(dtype, 0.0) * factor, share / 10))


def is_loose(mode: Mode, device: str) -> bool:
    return mode.spec.loose or device == "gpu"
