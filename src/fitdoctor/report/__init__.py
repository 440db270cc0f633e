"""Results as words, charts and a page."""
