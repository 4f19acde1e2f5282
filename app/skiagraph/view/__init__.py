"""The OpenGL side of the window: textures, the ways pixels reach them, and the canvas."""
