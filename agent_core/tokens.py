"""Token counts good enough for budgets, without a tokenizer."""

_BYTES_PER_TOKEN = 3.5  # counting UTF-8 bytes keeps the estimate fair for CJK too


def estimate(text: str) -> int:
    return int(len(text.encode(errors="replace")) / _BYTES_PER_TOKEN) + 1


def clip(text: str, tokens: int) -> str:
    """The start of `text`, within `tokens`."""
    if estimate(text) <= tokens:
        return text
    size = max(int((tokens - 2) * _BYTES_PER_TOKEN), 0)
    return text.encode(errors="replace")[:size].decode(errors="ignore").rstrip() + "…"


def last_within(texts: list[str], tokens: int) -> list[str]:
    """As many as fit, counting from the end."""
    kept = 0
    while kept < len(texts) and (tokens := tokens - estimate(texts[-1 - kept])) >= 0:
        kept += 1
    return texts[len(texts) - kept :]
