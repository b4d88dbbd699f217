"""Small plugins for slicetime."""
