"""Python with NumPy."""
