"""People's pictures and documents: how they are read, and where they wait during a session."""
