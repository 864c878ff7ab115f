"""The home folder, config.yaml and the secrets."""
