"""For each workspace, a module whose `MAKER` turns its jobs into files."""
