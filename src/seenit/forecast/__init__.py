"""Telling how a collection will do, from what it stores alone."""
