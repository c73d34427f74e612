"""Claims, their verdicts, and tools for testing formulas by property."""
