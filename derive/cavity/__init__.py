"""The cavity theory of a generalised linear model, derived from its loss and teacher."""
