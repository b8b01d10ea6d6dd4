"""One `Run`, which nox and the command line both call, and the commands around it."""
