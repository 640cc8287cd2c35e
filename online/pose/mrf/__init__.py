"""The space-time MRF that picks one hypothesis per joint (thesis 5.3)."""
