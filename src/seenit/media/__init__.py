"""Files to pixels, frames and rows."""
