"""From a volume to masks, objects and their measurements, on NumPy arrays or arrays on the GPU."""
