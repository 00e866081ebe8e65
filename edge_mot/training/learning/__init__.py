"""Training any student: frames in memory, random crops, and the loop."""
