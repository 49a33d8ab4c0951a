"""Values measured on real machines, and the simulations that stand for them."""
