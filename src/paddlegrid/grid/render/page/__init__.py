"""`grid.html`. Python decides what is true of the grid, and the scripts in `assets` show it."""
