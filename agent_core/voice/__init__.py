"""Transcription of voice messages on this machine.

Start with `transcriber`, which can be imported without the `voice` extra. It decodes a recording
with `audio` and passes the samples to `whisper`, whose model comes from `model_cache`.
"""
