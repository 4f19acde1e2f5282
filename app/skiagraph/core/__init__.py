"""What every layer shares: parameters, errors, progress, timing and the renderer contract."""
