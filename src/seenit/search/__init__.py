"""Codes to a verdict, in three steps that can each be called alone: shortlist, verify, decide."""
