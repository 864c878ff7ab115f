"""Voice messages, transcribed on this machine. `transcriber` imports without the extra."""
