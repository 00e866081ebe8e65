"""Work on whole recordings: scoring, refining and tuning."""
