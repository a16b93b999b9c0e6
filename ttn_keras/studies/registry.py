"""Every study, by name. `schemas.study` has their questions, to list them without TensorFlow."""

from ttn_keras.studies.annotators import Annotators
from ttn_keras.studies.evolution import Evolution
from ttn_keras.studies.gammas import Gammas
from ttn_keras.studies.known_tasks import KnownSets
from ttn_keras.studies.labels import Labels
from ttn_keras.studies.sources import Sources
from ttn_keras.studies.study import Study
from ttn_keras.studies.targets import Targets
from ttn_keras.studies.transfer import Transfer
from ttn_keras.studies.tsn import Switching

STUDIES: dict[str, type[Study]] = {
    "sources": Sources,
    "known-tasks": KnownSets,
    "targets": Targets,
    "annotators": Annotators,
    "gamma": Gammas,
    "transfer": Transfer,
    "evolution": Evolution,
    "labels": Labels,
    "tsn": Switching,
}
