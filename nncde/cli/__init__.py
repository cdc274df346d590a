"""The command line. `app` declares the commands, and imports their implementations lazily."""
