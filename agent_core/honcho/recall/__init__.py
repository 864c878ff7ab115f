"""What Honcho adds to each message. Start reading at `gathering`."""
