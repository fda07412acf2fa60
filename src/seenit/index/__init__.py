"""The inverted file with Hamming embedding (Jégou, Douze and Schmid 2008), and its shortlist."""
