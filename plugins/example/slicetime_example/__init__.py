"""Four small plugins for slicetime."""
