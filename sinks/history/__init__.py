"""Counts by the minute: how they are stored, and reported."""
