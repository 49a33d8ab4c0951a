"""From a folder of results to plots and a page."""
