"""What every search shares, for things and for actions: its four stages, and the ranking of its hits."""
