"""The audit log: redacted, hash-chained records in SQLite, shared by the daemons of one user."""
