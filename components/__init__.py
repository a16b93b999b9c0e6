"""Thin TFX components, and the Beam transforms that they run."""


def __getattr__(name: str) -> type:
    """Kubeflow imports an artifact by its type's name. Beam's workers must not import TFX."""
    if name != "Stages":
        raise AttributeError(name)
    from components.artifacts import Stages

    return Stages
