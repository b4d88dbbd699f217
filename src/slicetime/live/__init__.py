"""Stalls, drops and backlog: one set of rules for `diagnose`, `watch` and the charts."""
