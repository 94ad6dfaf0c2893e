"""The parts of `analyze`: from what the catalog says of a run to its paths, hosts and nested runs."""
