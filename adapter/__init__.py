"""The service and the command line: reports in, Observations out."""
