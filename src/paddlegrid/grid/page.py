from paddlegrid.grid.model import Grid


def grid_page(grid: Grid) -> str:
    return ""
