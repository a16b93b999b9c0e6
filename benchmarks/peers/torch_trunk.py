# /// script
# requires-python = ">=3.11"
# dependencies = ["torch==2.13.0", "numpy", "pillow"]
# ///
"""Our trunk in eager PyTorch, with one task in each pass and its data in memory.

Weights keep Keras' layouts, so that both sides start from the same file.
"""

import json
import math
import time
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from benchmarks.side import Work, serve


def leaky(x: Tensor) -> Tensor:
    return functional.leaky_relu(x, 0.01, inplace=True)


def places(side: int) -> Tensor:
    steps = torch.linspace(-1.7, 1.7, side)
    return torch.stack(torch.meshgrid(steps, steps, indexing="xy"), -1)[None].permute(0, 3, 1, 2)


class Trunk:
    def __init__(self, start: dict[str, np.ndarray], slots: dict[str, list[int]]) -> None:
        self.slots, self.shapes = slots, {name: x.shape for name, x in start.items()}
        self.weights = {name: torch.tensor(x) for name, x in start.items()}
        for name, x in self.weights.items():
            if name.endswith("kernel"):  # as a matrix, which is channels-last and suits Muon
                self.weights[name] = x.flatten(0, -2).T.contiguous()
            self.weights[name].requires_grad = not name.endswith("codes")

    def arrays(self) -> dict[str, Any]:
        return {
            name: (x.T if name.endswith("kernel") else x)
            .detach()
            .numpy()
            .reshape(self.shapes[name])
            for name, x in self.weights.items()
        }

    def theta(self, task: int) -> Tensor:
        def dense(name: str, x: Tensor) -> Tensor:
            matrix, bias = (self.weights[f"{code}{name}/{part}"] for part in ("matrix", "bias"))
            return torch.addmm(bias, x, matrix, alpha=math.sqrt(2 / len(matrix)))

        code, layer = "embedding/code_embedding/", 0
        x = self.weights[f"{code}codes"][task : task + 1]
        while f"{code}hidden{layer}/bias" in self.weights:
            x, layer = functional.leaky_relu(dense(f"hidden{layer}", x), 0.2), layer + 1
        return torch.cat([dense("modulations", x)[0], self.weights["embedding/own"][task]])

    def convolve(self, name: str, x: Tensor, stride: int = 1) -> Tensor:
        *window, inputs, outputs = self.shapes[f"{name}/kernel"]
        kernel = self.weights[f"{name}/kernel"].view(outputs, *(window or (1, 1)), inputs)
        bias = self.weights.get(f"{name}/bias")
        return functional.conv2d(x, kernel.permute(0, 3, 1, 2), bias, stride, int(bool(window)))

    def encode(self, batch: dict[str, Tensor], dropout: float) -> tuple[list[Tensor], Tensor]:
        x = batch["image"].permute(0, 3, 1, 2) / 64 - 2
        if "features" in batch:
            kept = functional.dropout(torch.ones_like(batch["features"][:, :1]), dropout)
            features = batch["features"] * kept
            grid = features[:, 1:].unflatten(1, (16, 16)).permute(0, 3, 1, 2)
            details = [leaky(self.convolve(f"encoder/detail{n}", x, 4 >> n)) for n in range(2)]
            return [*grid.chunk(3, dim=1), *details], features[:, 0, :, None, None]
        maps: list[Tensor] = []
        while f"encoder/down{len(maps)}/bias" in self.weights:
            norm = (self.weights[f"encoder/norm{len(maps)}/{p}"] for p in ("gamma", "beta"))
            x = self.convolve(f"encoder/down{len(maps)}", x, 2)
            maps.append(x := leaky(functional.group_norm(x, 1, *norm, eps=1e-3)))
        return maps[::-1], x.mean((2, 3), keepdim=True)

    def loss(self, task: int, label: Tensor, batch: dict[str, Tensor], dropout: float) -> Tensor:
        pieces = self.theta(task).split([math.prod(shape) for shape in self.slots.values()])
        theta = {n: x.view(self.slots[n]) for n, x in zip(self.slots, pieces, strict=True)}

        def block(level: int, role: str, x: Tensor, offset: Tensor | None = None) -> Tensor:
            x = self.convolve(f"level{level}/{role}{level}/linear", x)
            scale, shift = theta[f"{role}{level}"]
            return leaky(
                functional.group_norm(x if offset is None else x + offset, 1, 1 + scale, shift)
            )

        (first, *taps), context = self.encode(batch, dropout)
        position = self.convolve("level0/position", places(first.shape[-1]))
        x = block(0, "tap", first, 0.3 * (self.convolve("level0/context", context) + position))
        for level, tap in enumerate(taps, start=1):
            if f"level{level}/narrow/bias" in self.weights:
                x = self.convolve(f"level{level}/narrow", x)
            if x.shape[-1] != tap.shape[-1]:
                x = functional.interpolate(x, tap.shape[2:], mode="bilinear")
            coordinates = places(x.shape[-1]).expand(len(x), -1, -1, -1)
            x = x + block(level, "merge", torch.cat([x, block(level, "tap", tap), coordinates], 1))
            down = self.weights[f"level{level}/adapter{level}/down/kernel"]
            x = x + (x.permute(0, 2, 3, 1) @ down.T @ theta[f"adapter{level}"]).permute(0, 3, 1, 2)
        head = theta["dense_head"][:, 1 : 1 + label.shape[-1]]
        valid = ~label.isnan()
        errors = (x.permute(0, 2, 3, 1) @ head[:-1] + head[-1] - label.nan_to_num()).abs() * valid
        return (errors.sum((1, 2, 3)) / valid.sum((1, 2, 3)).clamp(min=1)).mean()

    def optimizers(self) -> list[torch.optim.Optimizer]:
        hidden: list[Tensor] = []
        rest: list[Tensor] = []
        for name, x in self.weights.items():
            is_hidden = name.endswith("kernel") and min(self.shapes[name][-2:]) > 8
            (hidden if is_hidden else rest).append(x)
        return [
            torch.optim.Muon(
                hidden, weight_decay=0.05, momentum=0.9, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.Adam(rest, betas=(0.9, 0.99), eps=1e-7, fused=True),
        ]


def set_up(folder: Path) -> Work:
    settings = json.loads((folder / "settings.json").read_text())
    train, held_out = (
        {name: torch.tensor(x).float() for name, x in np.load(folder / f"{split}.npz").items()}
        for split in ("train", "held_out")
    )
    tasks, inputs = settings["tasks"], {"image", "features"} & train.keys()

    def work() -> float:
        torch.manual_seed(0)
        trunk = Trunk(dict(np.load(folder / "start.npz")), settings["slots"])
        optimizers, began = trunk.optimizers(), time.perf_counter()
        for rate in settings["rates"]:
            for task in torch.randperm(len(tasks)).tolist():
                chosen = torch.randperm(len(train["image"]))[: settings["batch_size"]]
                batch, label = {n: train[n][chosen] for n in inputs}, train[tasks[task]][chosen]
                trunk.loss(task, label, batch, settings["feature_dropout"]).backward()
                for optimizer in optimizers:
                    optimizer.param_groups[0]["lr"] = rate
                    optimizer.step()
                    optimizer.zero_grad()
        seconds = time.perf_counter() - began
        with torch.no_grad():
            losses = [trunk.loss(n, held_out[name], held_out, 0) for n, name in enumerate(tasks)]
            thetas = torch.stack([trunk.theta(task) for task in range(len(tasks))])
        found = {"thetas": thetas.numpy(), "held_out_loss": np.mean(losses)}
        np.savez(folder / "baseline.npz", **trunk.arrays(), **found)
        return seconds

    return work


if __name__ == "__main__":
    serve(set_up)
