FAN_OUT: int
N_GUESSES: int
NEAR_END: int
