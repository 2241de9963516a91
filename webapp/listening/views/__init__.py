"""Thin: the rules are in the modules beside this package."""
