"""What all three other packages share: translations, stored JSON, back-off, files, proxies."""
