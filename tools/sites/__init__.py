"""Running sites: the cameras' feeds, the clocks that align them, and the link for a fleet."""
