"""A Python program: nested control flow over a few tensors, numbers and containers.

Every variable is set before the first branch, every tensor has three floats, and every loop ends
within three passes. So eager can run any program, and AST has no excuse to refuse it.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from random import Random
from typing import TypeVar

from paddlegrid.programs.source import block, module_of

_Choice = TypeVar("_Choice")
_TENSORS = ("a", "b", "c")
_DEEPEST = 3
#: Their sums and their extremes lie on both sides of the conditions' bounds.
_CALLS = (
    ("np.float32([0.5, -1.25, 2.0])", "np.float32([1.5, 0.25, -0.75])"),
    ("np.float32([-1.5, -0.5, 0.125])", "np.float32([-0.25, 2.5, 1.0])"),
    ("np.float32([2.25, 1.0, 0.75])", "np.float32([-2.0, -1.0, 0.375])"),
)
_OPENINGS = {
    "number": "n = 1",
    "flag": "flag = False",
    "list": "items = [x * 0.5, y * 0.25]",
    "dict": "table = {'p': x * 0.5, 'q': y * 0.25}",
}


@dataclass(frozen=True)
class _Place:
    depth: int = 0
    in_loop: bool = False
    in_closure: bool = False
    #: The loops' counters, which are numbers or 0-D tensors.
    counters: tuple[str, ...] = ()


def python_program(random: Random) -> str:
    return _Writer(random).module()


class _Writer:
    def __init__(self, random: Random) -> None:
        self._random, self._numbers = random, itertools.count(1)
        # A program with only some of the constructs nests those more densely.
        self._has = {name for name in (*_OPENINGS, "closure") if random.random() < 0.35}
        kinds: list[Callable[[_Place], list[str]]] = [self._if, self._for, self._while]
        self._blocks = random.choices(kinds, (3, 2, 1), k=3)
        self._jumps = [word for word in ("break", "continue", "return") if random.random() < 0.4]
        self._returned = random.sample(_TENSORS, random.choice((1, 2, 3, 3, 3)))
        self._has_tensor_loop = False
        # A list that is appended to may become a tensor array, which no other list can replace.
        self._appends = random.random() < 0.5

    def module(self) -> str:
        body = [f"a = {self._one(*3 * ['x * 1.5'], 'x')}", "b = y * 0.5", "c = x - y", "d = x * y"]
        body += [line for name, line in _OPENINGS.items() if name in self._has]
        if "closure" in self._has:
            body += self._closure()
        for _ in range(self._one(1, 1, 2)):
            body += [
                *self._one(*self._blocks)(_Place()),
                *self._simple(_Place())[: self._one(0, 9)],
            ]
        function = "\n".join(block("def subject(x, y):", [*body, self._return()]))
        # Hardly any gradient passes through a tensor loop, and that would hide all else in it.
        grad = self._maybe(0.1 if self._has_tensor_loop else 0.8)
        return module_of(f"{function}\n", "subject", _CALLS, grad=grad)

    def _one(self, *choices: _Choice) -> _Choice:
        return self._random.choice(choices)

    def _maybe(self, chance: float) -> bool:
        return self._random.random() < chance

    def _return(self) -> str:
        # `jit.save` refuses an input that no result depends on, and `d` depends on both.
        parts = [*(f"{name} * 2" if self._maybe(0.5) else name for name in self._returned), "d"]
        extras = {"number": "y * n", "list": "items[-1] * 2", "dict": "table['p'] - table['q']"}
        return f"return {', '.join([*parts, *(extras[n] for n in extras if n in self._has)])}"

    def _atom(self) -> str:
        extras = {"list": self._one("items[0]", "items[-1]"), "dict": "table['p']"}
        return self._one(
            *_TENSORS, *_TENSORS, "x", "y", *(extras[n] for n in extras if n in self._has)
        )

    def _tensor(self, place: _Place) -> str:
        forms = ["{} + {}", "{} - {}", "{} * 0.5", "paddle.tanh({})", "paddle.sin({}) * {}"]
        forms += ["{} + {}.mean()", "-{}", "{}.flip(0)", "paddle.ones([3])"]
        forms += [f"{{}} + {counter}" for counter in place.counters]
        forms += ["{} * n"] * ("number" in self._has)
        forms += ["mix({})"] * 3 * ("closure" in self._has and not place.in_closure)
        if self._maybe(0.08):
            forms = [f"{{}} * 2 if {self._condition(place)} else {{}} - 1"]
        elif self._maybe(0.04):
            forms = ["sum([{} * k for k in range(3)])", "(lambda t: t - {})({})"]
        return self._one(*forms).format(self._atom(), self._atom())

    def _condition(self, place: _Place) -> str:
        bound = self._one("> 0.3", "< 0.7", "> -0.4")
        forms = [f"{self._atom()}{self._one('.sum()', '.mean()', '.max()', '[0]')} {bound}"] * 4
        forms += [f"{name} {self._one('== 1', '> 0', '% 2 == 0')}" for name in place.counters]
        forms += ["n < 3"] * ("number" in self._has) + ["flag", "not flag"] * ("flag" in self._has)
        first = self._one(*forms, "len(x) > 2")
        if self._maybe(0.15):
            return f"{first} {self._one('and', 'or', 'and not')} {self._condition(place)}"
        return first

    def _simple(self, place: _Place) -> list[str]:
        name, other = self._random.sample(_TENSORS, 2)
        value = self._tensor(place)
        forms = 5 * [[f"{name} = {value}"]] + [
            [f"{name} {self._one('+=', '-=')} {value}"],
            [f"{name} = {other}"],
            [f"{name}, {other} = {other}, {self._one(name, value)}"],
            [f"{name} = {name} * 1.5", f"{name}[{self._one(0, -1)}] = {other}[1]"],
        ]
        lists = (f"[{value}, {name}]", "items[::-1]", "[t * 0.5 for t in items]")
        changes = [f"items.append({value})"] if self._appends else [f"items = {x}" for x in lists]
        extras = {
            "number": ["n += 1", "n = 2"],
            "flag": ["flag = True", "flag = not flag"],
            "list": [f"items[0] = {value}", *changes],
            "dict": [f"table['p'] = {value}", f"table['q'] = table['q'] + {name}"],
        }
        extras["dict"].append(f"table = {{**table, 'q': {value}}}")
        forms += [[line] for kind in extras if kind in self._has for line in extras[kind]]
        return self._one(*forms)

    def _body(self, place: _Place, *, may_jump: bool = False) -> list[str]:
        place, lines = replace(place, depth=place.depth + 1), []
        for _ in range(self._one(1, 1, 2, 2, 3)):
            nests = place.depth < _DEEPEST and self._maybe(0.45 / place.depth)
            lines += self._one(*self._blocks, self._if)(place) if nests else self._simple(place)
        jumps = [word for word in self._jumps if place.in_loop or word == "return"]
        if may_jump and jumps and not place.in_closure and self._maybe(0.6):
            jump = self._one(*jumps)
            return [*lines[: self._one(0, 99)], self._return() if jump == "return" else jump]
        return lines

    def _if(self, place: _Place) -> list[str]:
        openings = [f"if {self._condition(place)}:"]
        openings += [f"elif {self._condition(place)}:"] * self._maybe(0.2)
        openings += ["else:"] * self._maybe(0.5)
        return [line for one in openings for line in block(one, self._body(place, may_jump=True))]

    def _for(self, place: _Place) -> list[str]:
        counter, name = f"i{next(self._numbers)}", self._one(*_TENSORS)
        inside = replace(place, in_loop=True, counters=(*place.counters, counter))
        count = f"({self._atom()} > 0).astype('int64').sum()"
        head, first = self._one(
            *2 * [(f"{counter} in range({self._one('2', '3', '1, 3', '2, 0, -1')})", "")],
            (f"{counter} in range({count})", ""),
            (f"{counter} in [1, 2]", ""),
            (f"{counter}, part in enumerate([x, y])", f"{name} = {name} + part"),
            (f"{counter}, part in enumerate(y)", f"{name} = {name} + part"),
            (f"{counter}, part in zip([1, 2], [a, b])", f"{name} = {name} + part"),
            (f"{counter}, part in {{1: b, 2: c}}.items()", f"{name} = {name} + part"),
        )
        self._has_tensor_loop |= count in head
        return block(f"for {head}:", [*filter(None, [first]), *self._body(inside)])

    def _while(self, place: _Place) -> list[str]:
        counter = f"i{next(self._numbers)}"
        inside = replace(place, in_loop=True, counters=(*place.counters, counter))
        test = f"{counter} < {self._one(2, 3)}"
        if self._maybe(0.4):
            test += f" and {self._atom()}.sum() < 2.7"
        start = self._one("0", "0", "paddle.zeros([], 'int64')", *2 * ["paddle.zeros([1])"])
        self._has_tensor_loop |= start != "0" or " and " in test
        body = [f"{counter} = {counter} + 1", *self._body(inside)]
        return [f"{counter} = {start}", *block(f"while {test}:", body)]

    def _closure(self) -> list[str]:
        place = _Place(depth=_DEEPEST - 1, in_closure=True)
        lines = [f"return t + {self._atom()}"]
        if self._maybe(0.5):
            lines = [
                *block(f"if {self._condition(place)}:", [self._one("return t * 2", "t = t - b")]),
                *lines,
            ]
        if self._maybe(0.4):
            lines = ["nonlocal c", "c = c * 0.5 + t", *lines]
        return block("def mix(t):", lines)
