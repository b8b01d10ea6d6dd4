"""A grid as terminal text, Markdown, JUnit, a page, a verdict or a script."""
