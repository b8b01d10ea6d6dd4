"""Calls a subject, records what it did, and judges that. No pytest, and no global state."""
