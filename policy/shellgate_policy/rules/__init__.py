"""Loads policy files, matches their rules against actions, and combines the layers."""
