"""What a fit leaves behind: the model, and the history that it continues."""
