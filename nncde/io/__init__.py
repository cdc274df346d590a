"""Reading of users' table files, and writing of tables with their text escaped."""
