"""What `paddlegrid check` prints. It claims only what a cell or a run of the diagnosis shows."""
