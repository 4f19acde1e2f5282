"""Radiotherapy: the treatment room, plans and their fields."""
