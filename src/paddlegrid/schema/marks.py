"""The pytest marks that paddlegrid reads, as pytest lists them."""

MARKS = (
    "static: also run in the mode `static`",
    "modes(*names, eager=True): run in these modes only, and in eager against another release",
    "full: run only under -t full or --full, or when the test or its file is named",
    "gpu: needs a GPU",
    "timeout_factor(n): the case is long, and gets n times the time limit",
    "time_limit(seconds): the case is short and known to hang somewhere, so stop it sooner",
)
