"""From unlabelled footage to model-labelled sequences."""
