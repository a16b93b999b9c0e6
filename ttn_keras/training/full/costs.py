"""What the `full` space costs."""

import math
from collections.abc import Mapping
from dataclasses import replace

from schemas.config import Plan
from ttn_keras.models.full.layout import ENCODER, FullLayout
from ttn_keras.models.full.ttnet import kernel_shapes, window_size
from ttn_keras.models.tsn import NetworkSpec
from ttn_keras.training.algorithm import VARIANTS
from ttn_keras.training.costs import FLOAT, Costs, Pass, Work, total
from ttn_keras.training.full.meta import writes_averaged
from ttn_keras.training.members import member_steps

_TRACE_SECONDS_A_LAYER = 0.04
_VECTORS_HELD = 8  # the start, the mean, the θ in hand, its gradient, and their copies


class FullCosts(Costs):
    shares_members = True

    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        self._layout = FullLayout(spec)
        self.trace_seconds = _TRACE_SECONDS_A_LAYER * len(self._layout.parts[ENCODER])

    def _parts(self, task: str) -> tuple[str, ...]:
        return self._layout.parts_of(self.spec.task(task).kind)

    def network(self, task: str) -> Pass:
        images, parts = self.spec.task(task).images, self._parts(task)
        layers = self._layout.layers(parts[:1] * images + parts[1:] * max(1, math.comb(images, 2)))
        return Pass(
            operations=sum(layer.operations for layer in layers),
            values=sum(layer.side**2 * layer.outputs for layer in layers),
            weights=self._layout.size(*parts),
        )

    def model(self, task: str) -> Work:
        size = FLOAT * self._layout.size(*self._parts(task))
        return Work(disk=size, memory=_VECTORS_HELD * size)

    def trunk(self, plan: Plan) -> Work:
        size = FLOAT * self._layout.size(*self._layout.parts)
        return Work(disk=size, memory=_VECTORS_HELD * size)

    def bank(self, plan: Plan, examples: Mapping[str, int]) -> Work:
        bank = plan.bank
        return total(
            self.fit(task, bank.members * member_steps(bank), bank.batch_size)
            + self.model(task) * (bank.members + 1)
            for task in plan.known
        )

    def _chunk(self, plan: Plan) -> Pass:
        settings, window = plan.ttnet, window_size(plan.ttnet)
        convolutions, dense, common = (
            sum(map(math.prod, shapes)) for shapes in kernel_shapes(settings)
        )
        shape, tasks = settings.full, len(plan.known)
        products = (tasks * convolutions + common) * window / shape.channels + tasks * dense
        layers = tasks * (shape.branch_convolutions + shape.branch_dense)
        return Pass(
            operations=2 * shape.chunk * products,
            values=shape.chunk * window * (layers + shape.common_convolutions),
            weights=tasks * (convolutions + dense) + common,
        )

    def _chunks(self, plan: Plan, task: str) -> int:
        values = plan.ttnet.full.chunk * window_size(plan.ttnet)
        return sum(math.ceil(self._layout.size(part) / values) for part in self._parts(task))

    def ttnet(self, plan: Plan) -> Work:
        settings, chunk = plan.ttnet, self._chunk(plan)
        one_example_each = total(
            (chunk.forward(1) + chunk.step(1)) * self._chunks(plan, task)
            + self.network(task).step(1)
            for task in plan.known
        )
        examples = settings.epochs * 2 * settings.steps_per_mode * settings.batch_size
        stored = Work(disk=FLOAT * chunk.weights * (1 + settings.snapshots))
        tracing = Work(self.trace_seconds * (len(plan.known) + 2))
        work = (one_example_each * examples + stored) * len(VARIANTS) + tracing
        return replace(work, memory=self.trunk(plan).memory)

    def write(self, plan: Plan, task: str) -> Work:
        chunks = writes_averaged(plan.bank.members) * self._chunks(plan, task)
        return self._chunk(plan).forward(chunks) + self.model(task) + Work(self.trace_seconds)
