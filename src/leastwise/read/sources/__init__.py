"""One file for each kind of data that a user can pass. `open` lists them."""
