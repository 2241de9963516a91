"""The MPEG-4 face: its parameters, expressions, lip shapes and file formats."""
