"""The methods of the two papers that reelfind implements, on the same stages as its own."""
