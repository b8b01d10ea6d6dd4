"""Holds a call against the conditions of a catalogue entry."""

from enum import IntEnum

from paddlegrid.causes.catalogue import CallSign
from paddlegrid.causes.scan.breaks import passed_values
from paddlegrid.causes.scan.uses import Arguments
from paddlegrid.causes.scan.values import Api, Constant, Instance, Other, Value, is_mask
from paddlegrid.schema.surface import ApiSignature, ParameterKind


class Fit(IntEnum):
    NO = 0
    MAYBE = 1
    YES = 2


def fit_of(sign: CallSign, call: Arguments, signature: ApiSignature) -> Fit:
    if not sign.omits and not sign.passes:
        return Fit.YES
    passed = passed_values(call, signature)
    passed |= {str(position): value for position, value in enumerate(call.positional, 1)}
    # Some arguments have no name: they are starred, or the function does not say what it takes.
    is_unnamed = signature.parameters is None or signature.has(ParameterKind.STAR)
    is_open = call.is_open or (is_unnamed and len(call.positional) > len(signature.positional))
    fits = [Fit.MAYBE if is_open else Fit.YES]
    if sign.omits and all(name in passed for name in sign.omits):
        return Fit.NO
    if sign.omits and signature.is_lenient and call.keywords.keys() - signature.keywords.keys():
        # A keyword that it does not declare may be another name of the omitted one.
        fits.append(Fit.MAYBE)
    for name, wanted in sign.passes.items():
        if name in passed:
            fits.append(_value_fit(passed[name], wanted))
        elif not is_open:
            return Fit.NO
    return min(fits)


def _value_fit(value: Value, wanted: tuple[str | bool | int | float, ...]) -> Fit:
    if not wanted:
        return Fit.YES
    if "<mask>" in wanted:
        return Fit.YES if is_mask(value) else Fit.NO
    if "<list>" in wanted:
        return Fit.YES if value is Other.CONTAINER else Fit.MAYBE if value is None else Fit.NO
    if isinstance(value, Api) and value.is_sure and not value.is_bound:
        # `paddle.float16` is "float16".
        value = Constant(value.path.rpartition(".")[2])
    if isinstance(value, Constant):
        given = value.value
        is_flag = isinstance(given, bool)
        is_wanted = any(given == one and is_flag == isinstance(one, bool) for one in wanted)
        return Fit.YES if is_wanted else Fit.NO
    is_no_scalar = value is Other.CONTAINER or (isinstance(value, Instance) and value.is_sure)
    return Fit.NO if is_no_scalar else Fit.MAYBE
