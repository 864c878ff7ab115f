"""Reminders and recurring tasks: when they are due, and who may see them."""
