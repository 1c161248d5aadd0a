"""Who may do what, and the record of what they did. The console and the command line both call this."""
