"""The command line: parse, call `Library`, show."""
