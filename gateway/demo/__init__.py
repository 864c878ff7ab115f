"""`rapport demo`: the real bot and dashboard, on the invented community in `data/`."""
