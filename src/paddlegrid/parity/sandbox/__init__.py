"""Runs a case where it can do no harm: in a fork, or in a spawned process that is reset."""
