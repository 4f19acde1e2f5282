"""A folder for each workspace, which holds all that the application knows of it."""

KEYS = ["drr", "filters", "terrain", "flame", "recon"]
