"""Turning an exported detector into the graph that the engines run."""
