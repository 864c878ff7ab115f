"""Search over the archive, within an audience.

Start at `search`. A search parses its text (`query`, `dates`), gathers `evidence` from shared words
(`term_matches`) and from meaning (`similarity`), orders the messages (`ranking`, `signals`) and
cuts them to size (`passages`). `embedding` and `onnx` make the vectors for search by meaning.
`backlog` completes the index of an upgraded archive.
`matching` stands apart: it finds every exact match, for deletion.
"""
