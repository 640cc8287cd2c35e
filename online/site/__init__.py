"""Positions in metres, and one id for a person across the cameras that share a floor."""
