"""Reconstruction on an NVIDIA GPU."""
