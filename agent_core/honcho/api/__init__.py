"""How Rapport speaks to Honcho. Of these modules, only `client` loads the SDK."""
