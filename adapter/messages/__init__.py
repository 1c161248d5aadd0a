"""The message browser: what the console, the API and `radobs messages` all call."""
