"""Networks as pure functions of a flat weight vector, so that many can run as one stack."""
