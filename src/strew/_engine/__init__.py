"""Tensors, the registries and dispatch. Nothing here knows an op or a backend."""
