"""The editor of places: a server on loopback, and the page that it serves."""
