"""One panel for each workspace: a module named by its key, whose `PANEL` is a subclass of `base.Panel`."""
