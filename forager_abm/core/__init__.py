"""What a user's class sees: the contract, a picture's shapes, and a checkpoint."""
