"""Commands, from a request to their last event."""
