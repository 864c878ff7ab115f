"""Chat commands. `registry` lists them all."""
