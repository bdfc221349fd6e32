TILE: int
TOGETHER: int
AHEAD: int
