"""The one description of a site and its cameras."""
