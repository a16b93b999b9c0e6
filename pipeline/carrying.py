"""What a run must take over from the finished run that it carries on."""

from collections.abc import Sequence
from typing import Any

from pipeline.survey import Survey
from schemas.config import Config, Plan
from ttn_keras.errors import InputError
from ttn_keras.training.carrying import REPLACED, REPLACEMENT, read_plan
from ttn_keras.training.spaces import space_of


def learnt_by(old: Plan) -> list[str]:
    """Every task that its trunk has learnt from, in it or in a run that it carried."""
    return list(dict.fromkeys([*old.facts.carried_known, *old.known]))


def carried_plan(config: Config) -> Plan | None:
    def require_trunk(run: Config) -> None:
        if not space_of(run.model).can_be_carried:
            raise InputError(
                f"--carry-from: the {run.model.space} space has no shared trunk to carry; "
                f"both this run and {config.carry_from} need model.space=task"
            )

    if not config.carry_from:
        return None
    require_trunk(config)
    require_trunk(old := read_plan(config.carry_from))
    return old


def carried_known(old: Plan, data: Survey, targets: Sequence[str]) -> tuple[str, ...]:
    """The old known tasks that the new data labels, with its classes in place of autoencoding."""
    free = data.free_tasks(targets)
    swap = {REPLACED: REPLACEMENT} if REPLACEMENT in free else {}
    return tuple(dict.fromkeys(swap.get(name, name) for name in old.known if name in free))


def carried_settings(
    config: Config, old: Plan, known: Sequence[str], targets: Sequence[str]
) -> dict[str, Any]:
    """The settings that fix the old networks' shapes."""
    branches = {*old.known, *([REPLACEMENT] if REPLACED in old.known else [])}
    if strays := [name for name in known if name not in branches]:
        raise InputError(f"known: the run in {config.carry_from} has no branch for {strays[0]}")
    if seen := [name for name in targets if name in learnt_by(old)]:
        raise InputError(f"targets: the run in {config.carry_from} learnt {seen[0]} from labels")
    shape = {"width": old.ttnet.width, "correction": old.ttnet.correction}
    return {"model": old.model, "ttnet": config.ttnet.model_copy(update=shape)}
