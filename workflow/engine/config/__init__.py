"""Loading and validating a configuration, and the fits that it requests."""
