"""The database. No other package touches SQL."""
