"""Escalation to a person, and the grants that their answers leave behind."""
