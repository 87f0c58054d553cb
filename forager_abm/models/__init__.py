"""The Mesa models and their agent."""
