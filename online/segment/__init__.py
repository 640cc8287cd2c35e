"""Masks and occlusion boundaries (thesis chapter 3)."""
