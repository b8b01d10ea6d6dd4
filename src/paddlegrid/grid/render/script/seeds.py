"""The seeds that a script needs: those of the generators that its code may draw from."""

import re
from functools import lru_cache

from paddlegrid.schema.recipes import SEED

_NUMPY = r"(?:np|numpy)\.random\.(?!default_rng|RandomState|seed|Generator)"
_PYTHON = r"(?<![\w.])random\.(?!Random\b|seed)\w+\("
_PADDLE = (
    r"(?i)(?<!np\.)(?<!numpy\.)(?<!random\.)\b\w*(?:dropout|rrelu|gumbel|bernoulli|multinomial)"
    r"|(?:paddle|F)\.(?:rand|normal|uniform|poisson|standard_|distribution)"
    r"|\.(?:normal|uniform|exponential)_\("
)


def seeds_for_calls(source: str) -> list[str]:
    return [f"{owner}.seed({SEED})" for owner in _generators(source)]


@lru_cache(maxsize=1024)
def _generators(source: str) -> tuple[str, ...]:
    patterns = {"paddle": _PADDLE, "np.random": _NUMPY, "random": _PYTHON}
    return tuple(owner for owner, pattern in patterns.items() if re.search(pattern, source))


def seeds_for_weights(source: str) -> list[str]:
    """A layer draws its weights as it is made."""
    return list(dict.fromkeys([f"paddle.seed({SEED})", *seeds_for_calls(source)]))
