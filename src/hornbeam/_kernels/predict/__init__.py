"""Pack a fitted tree, and send rows through it."""
