"""Turns the model's Markdown into messages that a platform accepts.

`parser.parse` reads it into spans, and `splitter.split` cuts those into parts that fit. Each part
is written in the platform's markup by `spans.write`, or by `writer.markdown` if that is Markdown.
"""
