"""Driving the adapters: listening, previews and delivery."""
