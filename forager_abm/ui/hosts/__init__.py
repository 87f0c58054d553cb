"""What serves the app: Solara, or a notebook."""
