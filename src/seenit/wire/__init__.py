"""Codes as bytes on a link, and back. docs/wire-format.md specifies every bit."""
