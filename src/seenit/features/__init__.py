"""Pixels to keypoints and descriptors."""
