"""One file for each command. Each imports its work only when run, so `--help` is instant."""
