"""The built-in worlds. Each folder holds all that is particular to its world."""
