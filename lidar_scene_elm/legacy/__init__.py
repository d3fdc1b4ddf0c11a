"""What only models of formats 2 and 3 need: the hand-made features that their ELMs read."""
