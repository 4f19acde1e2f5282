"""More variations."""
