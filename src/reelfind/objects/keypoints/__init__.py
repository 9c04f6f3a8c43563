"""Search by keypoints: votes from an inverted file, then geometric verification."""
