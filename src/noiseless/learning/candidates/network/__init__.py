"""Learning features: small networks, trained to convergence and averaged."""
