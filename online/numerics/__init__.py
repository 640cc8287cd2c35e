"""Compilation, SIMD and the spectral solver."""
