"""Reconstruction on the CPU."""
