"""Claude, through the Anthropic SDK. Only `client` imports the SDK."""
