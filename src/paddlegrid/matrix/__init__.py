"""Which environments exist, and what each installs and sets. Never imports paddle."""
