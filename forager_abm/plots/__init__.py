"""All that Matplotlib draws: a world, what a brain has learnt, movies, and a CSV's results."""
