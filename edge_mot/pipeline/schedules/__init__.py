"""When the detector runs: on every frame of a file, live, or on a simulated clock."""
