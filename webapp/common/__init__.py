"""What every app uses and none owns: commands, forms, storage, template tags."""
