"""Training the recurrent brain with PPO. The only part of the package that imports torch."""
