"""Triangle meshes: what both back ends need to make one, and its files."""
