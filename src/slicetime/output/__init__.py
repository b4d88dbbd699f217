"""From finished results to text, charts and files."""
