"""From a run to what limits it: measurements, then a verdict, then words."""
