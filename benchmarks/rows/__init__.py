"""One file for each row of the speed table."""
