"""Numbers from the formulas in `derive`: quadrature, solvers, continuation, flows and simulation."""
