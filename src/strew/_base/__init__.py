"""Vocabulary that every layer shares: dtypes, errors, limits and kernel plans."""
