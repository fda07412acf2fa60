"""Binary codes for any vectors: iterative quantization, and exact Hamming search."""
