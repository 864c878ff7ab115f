"""The timers and jobs that no reply waits for."""
