"""Polygons and points on a terrain: reading them, building on them, and summing a layer over them."""
