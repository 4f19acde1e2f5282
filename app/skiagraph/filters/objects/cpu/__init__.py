"""Masks, labels and what is made of them."""
