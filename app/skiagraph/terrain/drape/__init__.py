"""An orthophoto, laid over a terrain."""
