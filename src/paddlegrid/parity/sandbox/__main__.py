"""A spawned child with no pytest in it. Its one argument is the IR."""

import sys

from paddlegrid.parity.sandbox.runner import CaseRunner
from paddlegrid.parity.sandbox.serving import serve_as_spawned, settle

runner = CaseRunner(sys.argv.pop())
settle()
serve_as_spawned(runner)
