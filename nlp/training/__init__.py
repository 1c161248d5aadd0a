"""Reading labelled text, and training and measuring models on it."""
