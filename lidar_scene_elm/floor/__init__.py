"""Room or corridor, by the floor seen so far: the place ELM's features and its vote."""
