"""The live loop, measured on the user's own model and source."""
