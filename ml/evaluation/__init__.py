"""Protocols, the fitting of a fold, and the figures that come of its predictions."""
