"""Tables, figures and reports, built from the result files alone."""
