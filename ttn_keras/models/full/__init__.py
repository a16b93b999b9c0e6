"""The paper's networks, in which θ holds every weight. See docs/paper-form.md."""
