"""The library: data, models, training and export. It imports neither TFX nor Beam."""
