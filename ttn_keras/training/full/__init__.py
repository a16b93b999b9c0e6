"""The bank and TTNet of the `full` parameter space. See docs/paper-form.md."""
