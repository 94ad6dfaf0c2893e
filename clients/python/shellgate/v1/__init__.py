"""Generated messages and stubs of the wire API."""
