"""From measured points to a fitted platform preset."""
