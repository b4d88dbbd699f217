"""From records to runs and their spans."""
