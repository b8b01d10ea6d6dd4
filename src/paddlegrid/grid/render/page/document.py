"""`grid.html`: the grid as packed data, with the script and the style that show it.

The page unpacks the block `index` as it opens, and every other block only when a view needs it.
"""

import base64
import gzip
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from paddlegrid.grid.model import Grid
from paddlegrid.grid.render.page.causes import CauseList
from paddlegrid.grid.render.page.index import index
from paddlegrid.grid.render.page.scripts import Scripts
from paddlegrid.grid.render.page.texts import texts_of
from paddlegrid.grid.render.page.upgrades import Upgrades

_ASSETS = Path(__file__).parent.with_name("assets")
_SCRIPTS = (
    *("data.js", "elements.js", "navigation.js", "tables.js", "logs.js", "search.js"),
    *("overview.js", "upgrade.js", "causes.js", "tests.js", "cell.js", "legend.js", "main.js"),
)
#: Messages, sources and scripts are packed for this many rows at a time.
_CHUNK = 200


def grid_page(grid: Grid) -> Iterator[str]:
    style = (_ASSETS / "page.css").read_text(encoding="utf-8")
    script = "\n".join((_ASSETS / name).read_text(encoding="utf-8") for name in _SCRIPTS)
    policy = f"default-src 'none'; style-src {_digest(style)}; script-src {_digest(script)}"
    yield (_ASSETS / "page.html").read_text(encoding="utf-8").format(policy=policy, style=style)
    causes, upgrades = CauseList(grid), Upgrades(grid)
    scripts = Scripts(grid, causes)
    more = {"chunk": _CHUNK, "environments": upgrades.choices(), "causeScripts": scripts.of_causes}
    yield _packed("index", index(grid, causes) | more)
    yield _packed("catalogue", causes.entries())
    for old, new, changes in upgrades.changes(causes):
        yield _packed(f"upgrade{old}-{new}", changes)
    numbers = {column.id: number for number, column in enumerate(grid.columns)}
    for chunk, start in enumerate(range(0, len(grid.rows), _CHUNK)):
        rows = grid.rows[start : start + _CHUNK]
        yield _packed(f"texts{chunk}", [texts_of(row, numbers) for row in rows])
        yield _packed(f"scripts{chunk}", [scripts.of_row(row) for row in rows])
    yield f'<script type="module">{script}</script>\n</body>\n</html>\n'


def _digest(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _packed(name: str, value: Any) -> str:
    """Base64 holds no character that HTML could take for markup."""
    data = gzip.compress(json.dumps(value, separators=(",", ":")).encode(), 6, mtime=0)
    return f'<script type="text/plain" id="{name}">{base64.b64encode(data).decode()}</script>\n'
