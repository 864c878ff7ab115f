"""What every step is given while one batch of inbox entries is handled."""
