"""What no reply waits for."""
