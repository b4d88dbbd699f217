"""From runs to figures and verdicts."""
