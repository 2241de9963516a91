"""What spans the other apps: the home page, and exports."""
