"""Search by an `Embedding` channel: whitened similarity to whole keyframes and to their regions."""
