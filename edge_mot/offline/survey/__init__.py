"""`edge-mot survey`: from a camera's recordings to its events, counts and report."""
