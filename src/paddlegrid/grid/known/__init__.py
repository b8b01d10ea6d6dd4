"""Known failures: rules that say which cell shows which cause.

`reader` reads them and `judge` holds cells against them. `accept` edits a handwritten file with
`drafts`, `narrowing`, `naming` and `editing`, and writes a `known/` folder anew with `rewriting`.
`formats` and `checks` hold what only the check of a model needs.
"""
