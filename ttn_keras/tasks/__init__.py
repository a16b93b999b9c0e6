"""What each task predicts, and how it is learnt, scored and drawn."""
