"""Loading and calling plugins."""
