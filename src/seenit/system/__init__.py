"""Threads, worker processes and folders, as the operating system provides them."""
