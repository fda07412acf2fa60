"""Builds the scanner's WebAssembly module from the Python that seenit runs. See docs/architecture.md."""
