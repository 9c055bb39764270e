"""What Y is: what the solver gets of it, how it is predicted, and how predictions are judged."""
