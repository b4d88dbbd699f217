"""From records to runs and their phases."""
