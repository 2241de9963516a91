"""From listeners' votes to labels: rules, agreement, listener models and early stopping."""
