"""What only Hu and Nan's paper needs: its data, simulations, numbers, tables and verdicts."""
