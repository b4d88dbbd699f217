"""Three small plugins for slicetime."""
