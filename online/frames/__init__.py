"""Frames on their way in: checks, pyramids, clocks and the recent past."""
