"""Tracking with no detector (thesis 3.4)."""
