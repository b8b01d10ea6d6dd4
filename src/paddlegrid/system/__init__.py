"""Files, locks and processes: what every part needs from the machine."""
