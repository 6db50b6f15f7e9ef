"""`Pass`, and the `Dataset` that runs it: every reading of the rows goes through here."""
