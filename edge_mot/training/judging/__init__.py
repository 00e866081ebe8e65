"""Whether a student is better than its teacher, on objects that it never saw."""
