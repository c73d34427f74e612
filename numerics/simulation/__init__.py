"""Finite networks, trained on data that is drawn from a model's teacher."""
