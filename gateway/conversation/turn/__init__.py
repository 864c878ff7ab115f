"""A turn as the gateway runs it: with a preview, open to /stop, and ending in a reply."""
