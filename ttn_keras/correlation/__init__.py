"""How related tasks are: votes, their aggregation, and the matrix Γ."""
