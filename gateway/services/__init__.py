"""The use cases. Each takes an actor, checks their rights, cleans up after itself and returns data.

Chat commands and the command line only parse a request, call one of these, and show the result.
A service that will not do something raises `Refusal`.
"""
