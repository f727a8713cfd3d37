"""Charts, HTML pages and spreadsheets, from plain values."""
