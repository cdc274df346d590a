"""This project's own studies: Hu and Nan's paper, its simulations, and the wide benchmark."""
