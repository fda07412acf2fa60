"""Naming a landmark in tens of bits: location discriminative vocabulary coding (Ji, Duan et al. 2011)."""
