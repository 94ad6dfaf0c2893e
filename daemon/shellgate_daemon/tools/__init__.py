"""The tools other than the shell: Grep and Fetch."""
