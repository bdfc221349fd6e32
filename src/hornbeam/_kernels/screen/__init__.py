"""Rule out most cuts of a large node from totals by bucket, so that little needs sorting."""
