"""A survey's report: one HTML page that prints on A4, and needs no other file and no script."""
