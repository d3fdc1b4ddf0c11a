"""Simulated buildings, and what a lidar sees on a tour of them."""
