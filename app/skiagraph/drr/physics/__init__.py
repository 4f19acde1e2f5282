"""What the beam consists of, and what matter does to it."""
