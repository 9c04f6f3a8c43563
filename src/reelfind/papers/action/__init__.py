"""The action paper's detector and its four searches: `exhaustive`, `hamming`, `probe` and `probe-expand`."""
