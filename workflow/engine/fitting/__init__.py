"""The protocol by which every method is tuned and fitted."""
