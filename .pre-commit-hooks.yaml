- id: paddlegrid-scan
  name: paddlegrid scan
  description: Lists the lines that a Paddle upgrade touches. Give --from and --to in `args`.
  entry: paddlegrid scan
  language: python
  types: [python]
  # One process gives one report, and reads each imported module once.
  require_serial: true
