"""Speed beside the usual way, and accuracy by cross-validation. Results are in docs/."""
