"""Runs, their held-out predictions and trained models."""
