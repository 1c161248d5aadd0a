"""Reading reports from sockets, requests and files."""
