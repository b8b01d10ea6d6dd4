"""`paddlegrid scan`."""

from argparse import Namespace

from paddlegrid.causes.catalogue import catalogue
from paddlegrid.causes.scan.findings import Level
from paddlegrid.causes.scan.scanner import scan
from paddlegrid.causes.scan.upgrade import upgrade_between
from paddlegrid.grid.render.scan import scan_as_annotations, scan_as_json, scan_as_text


def main(options: Namespace) -> int:
    """Returns 1 if a finding is certain, and else 2 if a file could not be scanned."""
    upgrade = upgrade_between(options.old, options.new)
    result = scan(options.paths, upgrade, catalogue())
    if options.format == "json":
        print(scan_as_json(result))
    else:
        render = scan_as_text if options.format == "text" else scan_as_annotations
        print(render(result, every_line=options.all))
    if result.at(Level.CERTAIN):
        return 1
    return 2 if result.unreadable else 0
