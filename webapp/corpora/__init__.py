"""Corpora and their members, clips, import and audio delivery."""
