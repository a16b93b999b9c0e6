"""The command line, the presets and the TFX graph."""
