"""What each built-in world adds to the app."""
