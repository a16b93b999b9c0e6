"""Labels of a user's own tasks, added to any source."""
