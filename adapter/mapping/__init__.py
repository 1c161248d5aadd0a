"""What a site does with its mappings. The command line only prints what these functions return."""
