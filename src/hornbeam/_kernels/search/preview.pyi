MAX_ROWS: int
