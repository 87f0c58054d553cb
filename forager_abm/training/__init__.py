"""Training a network with PPO. Only this folder imports torch, and only once it is needed."""
