"""A local page on which the real solver follows the points that the user moves."""
