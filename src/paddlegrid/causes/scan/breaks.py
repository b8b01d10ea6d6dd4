"""Holds a use against the measured names and parameters of both releases."""

from dataclasses import dataclass

from paddlegrid.causes.scan.findings import (
    ARGUMENT_IS_REQUIRED,
    ARGUMENT_MOVED,
    KEYWORD_IS_GONE,
    NAME_IS_GONE,
)
from paddlegrid.causes.scan.names import locate
from paddlegrid.causes.scan.upgrade import Upgrade
from paddlegrid.causes.scan.uses import Arguments
from paddlegrid.causes.scan.values import Constant, Value
from paddlegrid.schema.surface import ApiSignature, ParameterKind

_OFF = ("None", "False")


@dataclass(frozen=True)
class Break:
    id: str
    message: str
    #: The parameters that it is about.
    parameters: tuple[str, ...] = ()


def lost_name(lost_part: str, upgrade: Upgrade) -> Break:
    fate = upgrade.fate(lost_part)
    if fate.old is None:
        both = " and ".join(dict.fromkeys((upgrade.old, upgrade.new)))
        both = f"both {both}" if upgrade.old != upgrade.new else both
        return Break(NAME_IS_GONE, f"`{lost_part}` is absent on {both}")
    since = next(release for release in upgrade.steps() if not locate(lost_part, release))
    is_elsewhere = not upgrade.fate(fate.usual_name).lost_part and fate.usual_name != lost_part
    is_elsewhere &= fate.old.signature.parameters is not None and lost_part.count(".") > 1
    hint = (
        f": use `{fate.usual_name}`" if is_elsewhere and not _is_member(lost_part, upgrade) else ""
    )
    return Break(NAME_IS_GONE, f"`{lost_part}` is gone in {since}{hint}")


def _is_member(path: str, upgrade: Upgrade) -> bool:
    return upgrade.fate(path.rpartition(".")[0]).signature.kind == "class"


def broken_call(name: str, call: Arguments, old: ApiSignature, new: ApiSignature) -> list[Break]:
    if old == new or old.parameters is None or new.parameters is None:
        return []
    breaks = _gone_keywords(name, call, old, new) + _moved(name, call, old, new)
    return breaks or _newly_required(name, call, old, new)


def _gone_keywords(name: str, call: Arguments, old: ApiSignature, new: ApiSignature) -> list[Break]:
    breaks = []
    before, now = old.keywords, new.keywords
    for keyword in call.keywords:
        if keyword not in before or keyword in now:
            continue
        successor = _successor(before[keyword], old, new)
        if not new.has(ParameterKind.DOUBLE_STAR) or successor in new.required:
            hint = f": `{successor}` is in its place" if successor else ""
            message = f"`{name}` no longer takes `{keyword}=`{hint}"
            breaks.append(Break(KEYWORD_IS_GONE, message, (keyword,)))
    return breaks


def _successor(parameter: str, old: ApiSignature, new: ApiSignature) -> str:
    """Its new name, if it is only renamed."""
    successor = dict(zip(old.positional, new.positional, strict=False)).get(parameter, "")
    return "" if successor in old.keywords or parameter in new.keywords else successor


def _moved(name: str, call: Arguments, old: ApiSignature, new: ApiSignature) -> list[Break]:
    """The first position that means something else. All that follow need a keyword too."""
    passed = list(zip(old.positional, call.positional, strict=False))
    now = new.positional
    for index, (parameter, value) in enumerate(passed):
        if index >= len(now):
            if new.has(ParameterKind.STAR):
                break
            change = "is keyword-only" if parameter in new.keywords else "is gone"
            message = f"`{parameter}` of `{name}` {change}, but is passed by position"
        elif (
            now[index] == parameter
            or _successor(parameter, old, new)
            or _changes_nothing(value, old.defaults.get(parameter), new.defaults.get(now[index]))
        ):
            continue
        else:
            message = (
                f"argument {index + 1} of `{name}` was `{parameter}`, and is now `{now[index]}`"
            )
        return [Break(ARGUMENT_MOVED, message, tuple(one for one, _ in passed[index:]))]
    return []


def _changes_nothing(value: Value, old_default: str | None, new_default: str | None) -> bool:
    """Whether it is the default of both the parameters, as the `None` in `Dropout(0.5, None)`."""
    if not isinstance(value, Constant) or not isinstance(value.value, bool | str | float | None):
        return value == Constant(0) and old_default == new_default == "0"
    texts = {repr(value.value), old_default, new_default}
    return len(texts) == 1 or texts <= set(_OFF)


def _newly_required(
    name: str, call: Arguments, old: ApiSignature, new: ApiSignature
) -> list[Break]:
    if call.is_open or not set(old.required) <= passed_values(call, old).keys():
        return []
    given = passed_values(call, new)
    return [
        Break(ARGUMENT_IS_REQUIRED, f"`{name}` now needs `{parameter}`", (parameter,))
        for parameter in new.required
        if parameter not in given
    ][:1]


def passed_values(call: Arguments, signature: ApiSignature) -> dict[str, Value]:
    """By the name of the parameter, and also by the keyword that the call spells."""
    names = signature.keywords
    return {
        **dict(zip(signature.positional, call.positional, strict=False)),
        **{names.get(keyword, keyword): value for keyword, value in call.keywords.items()},
        **call.keywords,
    }
