"""The pytest plugin that collects claim files."""
