"""Drives the adapters: keeps them connected, takes their events in, and sends replies out."""
