"""The solver of the cavity equations, for any loss and teacher."""
