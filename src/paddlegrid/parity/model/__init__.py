"""One model, with no test written for it, within a release and across releases."""
