"""One identity and one place for each object, across the cameras of an area."""
