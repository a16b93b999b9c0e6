"""What the `task` space costs."""

from collections.abc import Mapping

from schemas.config import Plan
from ttn_keras.models.tsn import NetworkSpec, UnbuiltNetwork
from ttn_keras.training.algorithm import VARIANTS
from ttn_keras.training.costs import FLOAT, Costs, Pass, Work, total
from ttn_keras.training.members import GROUP, MODELLED_EXAMPLES, member_steps
from ttn_keras.training.quadratic import PROBE_PASSES


class TaskCosts(Costs):
    def __init__(self, spec: NetworkSpec) -> None:
        super().__init__(spec)
        network = UnbuiltNetwork(spec)
        self._layout, encoder = network.layout, network.encoder
        tokens, features = encoder.feature_shape or (0, 0)
        widths, coarse = spec.settings.widths, encoder.coarse_levels
        levels = []
        for level, width in enumerate(widths):
            side = encoder.output_side >> (len(widths) - 1 - level)
            tap = 8 * width  # the small encoder's 4 x 4 convolution, from half as many channels
            if features:
                side, tap = max(side, round(tokens**0.5)), features // coarse * (level < coarse)
            weights = width * (tap + 9 * 1.5 * width * (level > 0))
            values = 3 * width + (tap if features else width)
            levels.append(Pass(2 * side**2 * weights, side**2 * values, weights))
        self._coarse, self._whole = (
            Pass(*map(sum, zip(*some, strict=True))) for some in (levels[:coarse], levels)
        )

    def network(self, task: str) -> Pass:
        found = self.spec.task(task)
        operations, values, weights = self._whole if found.kind.per_pixel else self._coarse
        return Pass(found.images * operations, found.images * values + self._layout.size(), weights)

    def model(self, task: str) -> Work:
        return Work(guessed_disk=FLOAT * (self._whole.weights + self._layout.size()))

    def trunk(self, plan: Plan) -> Work:
        each = plan.trunk.steps / len(plan.known)
        fits = (self.fit(task, each, plan.trunk.batch_size) for task in plan.known)
        return total(fits) + self.model(plan.known[0])

    def bank(self, plan: Plan, examples: Mapping[str, int]) -> Work:
        bank, batch_size, parts = plan.bank, GROUP * plan.bank.batch_size, []
        for task in plan.known:
            modelling = (min(examples[task], MODELLED_EXAMPLES) + PROBE_PASSES) / batch_size
            steps = min(bank.members / GROUP * member_steps(bank), member_steps(bank) + modelling)
            used = float(self._layout.mask(self.spec.task(task)).sum())
            parts += [self.fit(task, steps, batch_size), Work(disk=FLOAT * bank.members * used)]
        generated = bank.generated_tasks / GROUP * bank.generated_steps
        return total(parts) + self.fit(plan.known[0], generated, batch_size)

    def ttnet(self, plan: Plan) -> Work:
        settings, tasks, size = plan.ttnet, len(plan.known), self._layout.size()
        weights = settings.width * (2 * size + tasks * self._layout.size("tap"))
        turns = 2 * settings.steps_per_mode + plan.bank.generated_tasks / tasks
        own = Pass(2 * weights, tasks * size, weights).step(settings.batch_size)
        steps = (own + self.network(task).step(settings.batch_size) for task in plan.known)
        stored = Work(guessed_disk=FLOAT * weights * (1 + settings.snapshots))
        each = total(steps) * (settings.epochs * turns) + stored
        return each * len(VARIANTS)

    def write(self, plan: Plan, task: str) -> Work:
        return self.model(task)
