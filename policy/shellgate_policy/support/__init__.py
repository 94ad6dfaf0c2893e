"""Tools that know nothing of policies: globs, paths, host names, git, logins, YAML, records and budgets."""
