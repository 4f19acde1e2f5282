"""Many jobs at once: sweeps, names, the manifest, and running them here or on a cluster."""
