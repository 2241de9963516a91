"""What spans the other apps: the home page, exports and removal."""
