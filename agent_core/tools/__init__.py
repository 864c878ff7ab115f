"""The tools that the model may call. A tool sees memory only through its call's view."""
