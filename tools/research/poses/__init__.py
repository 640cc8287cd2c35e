"""Accuracy, steadiness and cost of poses between network runs."""
