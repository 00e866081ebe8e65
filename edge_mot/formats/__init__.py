"""Files that edge-mot reads and writes: MOTChallenge text and sequence folders."""
