"""Finding where a CT was when its X-rays were taken."""
