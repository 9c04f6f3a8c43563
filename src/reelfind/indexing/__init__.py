"""Everything that changes a library's index: adding, merging, removing and repairing."""
