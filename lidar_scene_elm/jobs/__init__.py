"""Whole tasks that a command and a node share: check the paths, work, save and report."""
