"""The one assertion: it fails on this very difference, and holds wherever the judge would agree."""

from paddlegrid.schema.recipes import Check
from paddlegrid.schema.results import Kind

_CLASSES = {"tensor": "paddle.Tensor", "array": "np.ndarray", "list": "list"}


def assertion(check: Check, kind: Kind, got: str, right: str, *, builds: bool = False) -> str:
    """`got` and `right` name the two values. With `builds`, `got` may be a Program's variable."""
    if check.counts:
        least, most = check.counts
        if least == most:
            return f"np.testing.assert_equal(len({got}), {least})"
        return f"assert {least} <= len({got}) <= {most}, len({got})"
    if kind is Kind.STRUCTURE:
        if builds and check.sorts[0] in ("tensor", "number") and check.sorts[1] != "tensor":
            return f'assert type({got}) is type({right}) or hasattr({got}, "stop_gradient"), {got}'
        return _structure(check, got, right)
    if kind is Kind.DTYPE:
        is_number = check.sorts[0] == "number"
        is_mixed = check.sorts[0] != check.sorts[1]
        part = "np.array({}).dtype" if is_mixed else "{}.dtype"
        return _equal(f"{part}.kind" if is_number else part, got, right)
    if kind is Kind.SHAPE:
        return _equal("{}.shape", got, right)
    if kind is Kind.PLACE:
        return _equal("str({}.place)", got, right)
    if check.sorts[0] in ("plain", "other"):
        return _equal("repr({})" if check.sorts[0] == "other" else "{}", got, right)
    if "bfloat16" in check.dtypes:
        got, right = (f'paddle.to_tensor({name}).astype("float32")' for name in (got, right))
    if check.tolerance is None:
        return f"np.testing.assert_array_equal({got}, {right})"
    rtol, atol = map(_short, check.tolerance)
    return f"np.testing.assert_allclose({got}, {right}, rtol={rtol}, atol={atol})"


def _short(number: float) -> str:
    """The test's own number as it is, and one that was worked out in two digits."""
    is_round = float(f"{number:.4g}") == number
    return f"{number:.{4 if is_round else 2}g}".replace("e-0", "e-")


def _structure(check: Check, got: str, right: str) -> str:
    sort, other = check.sorts
    if check.same_type and sort == other:
        if check.same_keys:
            return _equal("list({})", got, right)
        keys = {"mapping": "set({})", "object": "set(vars({}))"}
        return _equal(keys.get(sort, "len({})"), got, right)
    if (sort, other) == ("tensor", "other"):
        return f"assert isinstance({got}, paddle.Tensor) and {got}._is_initialized(), type({got})"
    if sort in _CLASSES:
        return f"assert isinstance({got}, {_CLASSES[sort]}), type({got})"
    if sort == "number":
        if other == "tensor":
            return _equal("np.array({}).size", got, right)
        # A number may rightly come back as a tensor.
        return f"assert type({got}) in (type({right}), paddle.Tensor), type({got})"
    return _equal("type({}).__name__", got, right)


def _equal(part: str, got: str, right: str) -> str:
    return f"np.testing.assert_equal({part.format(got)}, {part.format(right)})"
