"""Hosts PyTorch for Stalemate's pool. It runs the text that it is given and reports what it saw."""
