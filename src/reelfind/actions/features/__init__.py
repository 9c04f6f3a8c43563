"""What each channel sees of a snippet, and the fast product of that with a weight matrix."""
