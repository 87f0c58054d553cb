"""Value iteration, for any world that offers its transitions."""
