"""`rapport import hermes`: moving a Hermes Agent home in."""
