"""The component that joins two sets of results, since Kubeflow has no union of channels."""

from tfx.dsl.component.experimental.annotations import InputArtifact, OutputArtifact
from tfx.dsl.component.experimental.decorators import component

from components.artifacts import Stages


@component
def Gather(
    first: InputArtifact[Stages], second: InputArtifact[Stages], both: OutputArtifact[Stages]
) -> None:
    both.put(first.get() | second.get())
