"""The gRPC surface: thin servicers, and the only place in the daemon where protobuf messages appear."""
