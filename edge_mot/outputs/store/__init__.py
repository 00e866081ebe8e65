"""The SQLite file of events and totals: writing it, and reading its history."""
