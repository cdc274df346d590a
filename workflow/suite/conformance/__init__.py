"""Small simulations of common data structures, each with a known truth and an informed model."""
