"""JUnit in; the grid, known failures, diffs and pages out. Never imports paddle."""
