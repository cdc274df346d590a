"""How the learners of an ensemble are weighted and combined."""
