"""A model's file and its recipe: downloading, recognising and loading."""
