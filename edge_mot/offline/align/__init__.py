"""Finding cameras' grounds and delays from recordings of the same walkers."""
