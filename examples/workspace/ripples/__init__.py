"""A tiny fifth workspace: the waves of two sources."""
