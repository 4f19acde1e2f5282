"""From the sums along rays to what a detector reads, and on to what a machine shows."""
