"""A recording as one HTML page. Python replays and draws; the page's script only shows."""
