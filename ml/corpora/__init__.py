"""From file names and label tables to what is known of each clip."""
