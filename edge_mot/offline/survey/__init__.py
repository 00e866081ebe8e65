"""`edge-mot survey`: from recordings to their events, counts and report."""
