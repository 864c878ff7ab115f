"""Claude, through the Anthropic SDK. Only `client` loads the SDK, which is slow to import."""
