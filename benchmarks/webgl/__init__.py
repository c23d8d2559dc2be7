"""The webgl backend's benchmark, and the driver that runs its shaders in Chromium."""
