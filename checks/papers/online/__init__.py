"""The claims of Copelli et al., "Noise robustness in multilayer neural networks" (1997)."""
