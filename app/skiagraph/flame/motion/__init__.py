"""JWildfire's motion curves and motion blur. They stay in a flame's `extras`, as the file spells them."""
