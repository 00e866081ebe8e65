"""Pixels to evidence: optical flow, camera motion, appearance and correlation."""
