"""Naming a landmark in a few bytes: location discriminative vocabulary coding (Ji, Duan et al. 2011)."""
