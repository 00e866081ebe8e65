"""The service: its config, its state, and what it publishes."""
