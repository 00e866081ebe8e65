"""The types that every part passes, and the few helpers that every part needs."""
