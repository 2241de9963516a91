"""Pages that span the other apps."""
