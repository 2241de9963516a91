"""The review desk: comparing runs, explaining their errors, and taking results away."""
