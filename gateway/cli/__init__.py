"""The `rapport` program: one module for each command."""
