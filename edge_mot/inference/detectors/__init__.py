"""The kinds of `Detector`, and the re-identification network."""
