"""Tracing an unmodified encoder."""
