"""The scanner in a browser: what a device runs, as WebAssembly, and the files that it is given."""
