"""Videos: cutting them into shots and keyframes, storing those, and finding each appearance of a thing."""
