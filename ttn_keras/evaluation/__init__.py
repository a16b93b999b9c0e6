"""Scoring models on the test split."""
