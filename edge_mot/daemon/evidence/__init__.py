"""Pictures and clips of alerts, and recordings for a check of the counts.

The workers keep the stills (`workers/stills.py`). `part` runs the rest, and `api` serves it.
"""
