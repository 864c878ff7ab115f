"""One turn of thought: prompt, model loop, tools and memory. No platform and no Redis."""
