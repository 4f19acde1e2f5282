"""Reconstruction of CT scans."""
