"""Voice messages, transcribed on this machine. Only `transcriber` imports without the extra."""
