"""Methods that need no trained model, and so no torch."""
