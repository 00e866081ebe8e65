"""Multi-object tracking for edge devices."""
