"""The analyses of the patch task."""
