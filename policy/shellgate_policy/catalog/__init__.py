"""What programs do: YAML entries, and the code that applies them to an argv."""
