"""The values that plugins return. Each checks itself, so a mistake shows where it is made."""
