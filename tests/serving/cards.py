"""Cards for models that no run made."""

from schemas.results import Evidence, ModelCard, SwitchingCard, TaskCard
from schemas.tasks import TaskFacts

FACTS = TaskFacts()


def evidence(error, source="held-out labels of yours"):
    return Evidence(source=source, examples=9, error=error, mean_label_error=1, p_value=0)


def model_card(model_id, task="normal", labels=0, error=0.5, facts=FACTS):
    lists = "ttnet_leave_one_out", "known_tasks", "given_away_by", "limits"
    return ModelCard(
        task=task,
        method="supervised",
        task_facts=facts,
        target_labels=labels,
        evidence=evidence(error),
        model_id=model_id,
        **{name: [] for name in lists},
        **dict.fromkeys(("unit", "note", "gamma", "data_id"), ""),
    )


def switching_card(model_id, tasks):
    card = TaskCard(unit="", target_labels=1, validation={}, wins_over_mean_label=1)
    return SwitchingCard(
        method="tsn",
        trained_parameters=1,
        tasks=dict.fromkeys(tasks, card),
        task_facts=FACTS,
        model_id=model_id,
        data_id="",
    )
