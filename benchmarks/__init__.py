"""Measurements of speed. Each prints ratios from one run on one machine."""
