"""The training loop of every network: AdamW on a stack of models that do not affect one another.

All models of a stack step together on batches of one size. Each has its own random stream, and
leaves the stack when its job stops. What is validated and kept is a running average of a model's
weights, which is steadier than the weights of any one step.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from math import ceil

import numpy as np
import torch
from torch import Tensor
from torch.optim.adam import adam

from mindprint.errors import InputError
from mindprint.models.networks.devices import chunks
from mindprint.models.networks.layers import Arrays, Noise, Tensors, is_trained
from mindprint.models.networks.validation import Calibration, Share

# A CPU gains from stacking only while its models are small, and loses once they leave its cache.
STACK_BYTES = {"cpu": 100_000_000, "cuda": 1_500_000_000}
# The average looks back over a quarter of the steps so far, and at most over this many.
_AVERAGED_STEPS = 50
_LEAST_GAIN = 1e-3  # of the held-out loss, for an epoch to renew the patience


@dataclass(frozen=True)
class Objective:
    """What to minimise, and how to judge it. Tensors are (model, row, ...)."""

    loss: Callable[[Tensors, Sequence[Tensor], Tensor, Noise | None], Tensor]
    outputs: Callable[[Tensors, Sequence[Tensor], Tensor], Tensor]
    calibrate: Callable[[np.ndarray, np.ndarray], Calibration]  # held-out outputs, and targets


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    patience: int | None
    least_steps: int  # a small cohort's epoch is too short for patience alone to judge by
    learning_rate: float
    weight_decay: float
    floats_per_row: int  # of activations, roughly: it sizes stacks and chunks
    device: torch.device


@dataclass(eq=False)
class Job:
    """One network to train: a model for each of `shares`, all from the same starting `weights`.

    Training replaces `weights` by the first model's at the best epoch, and drops `table`.
    """

    table: list[Tensor]  # the network's inputs and then the targets, each (row, ...)
    shares: list[Share]
    weights: Arrays
    relative_rates: Arrays
    stream: np.random.Generator
    epochs: int = 0
    calibrations: list[Calibration] = field(default_factory=list)  # one for each validated epoch

    def batch_size(self, most: int) -> int:
        """Batches of about one size. Rounding up lets jobs that differ a little share a stack."""
        n_rows = len(self.shares[0].trained)
        return min(most, 8 * ceil(n_rows / ceil(n_rows / most) / 8))

    def best_epoch(self) -> int:
        """Counted from one. Without validation, the latest epoch is the best."""
        if not self.calibrations:
            return self.epochs
        return 1 + int(np.argmin(self.losses()))

    def gains_within(self, epochs: int) -> bool:
        """Whether the latest epochs have improved on all before them."""
        losses = self.losses()
        return bool(losses[-epochs:].min() < losses[:-epochs].min(initial=np.inf) - _LEAST_GAIN)

    def losses(self) -> np.ndarray:
        return np.array([calibration.loss for calibration in self.calibrations])


def train(jobs: Iterable[Job], objective: Objective, schedule: Schedule) -> Iterator[Job]:
    """Yield each job once trained, in order, holding about one stack in memory at a time."""
    for stack in _stacks(jobs, schedule):
        with torch.enable_grad():
            _Stack(stack, objective, schedule).run()
        yield from stack


def _stacks(jobs: Iterable[Job], schedule: Schedule) -> Iterator[list[Job]]:
    """Runs of jobs that have the same shapes and fit in memory together."""
    stack: list[Job] = []
    stack_shapes = None
    stack_bytes = 0
    most_bytes = STACK_BYTES[schedule.device.type]
    for job in jobs:
        batch_size = job.batch_size(schedule.batch_size)
        shapes = (batch_size, [weight.shape for weight in job.weights.values()])
        # Weights come with gradients, two moments and an average; tables are copied once.
        model_bytes = 5 * sum(weight.nbytes for weight in job.weights.values())
        model_bytes += 8 * batch_size * schedule.floats_per_row
        job_bytes = len(job.shares) * model_bytes + 2 * sum(part.nbytes for part in job.table)
        if stack and (shapes != stack_shapes or stack_bytes + job_bytes > most_bytes):
            yield stack
            stack = []
            stack_bytes = 0
        stack.append(job)
        stack_shapes = shapes
        stack_bytes += job_bytes
    if stack:
        yield stack


def balanced_batches(
    rows: np.ndarray, y: np.ndarray, size: int, stream: np.random.Generator
) -> Iterator[np.ndarray]:
    """Endless passes over the rows, in batches that each span the targets `y` as the whole does.

    A batch that leant toward one class would jolt every output that way. A pass repeats a few
    rows to fill its batches.
    """
    n_batches = ceil(len(rows) / size)
    while True:
        shuffled = np.resize(stream.permutation(len(rows)), n_batches * size)
        strata = rows[shuffled[np.argsort(y[shuffled], kind="stable")]].reshape(size, n_batches)
        yield from stream.permuted(strata, axis=1).T


@dataclass(frozen=True, eq=False)
class _Model:
    """One model of a stack. Its rows count in the stack's table."""

    job: Job
    stream: np.random.Generator
    batches: Iterator[np.ndarray]
    held_out: np.ndarray


class _Stack:
    def __init__(self, jobs: Sequence[Job], objective: Objective, schedule: Schedule) -> None:
        self.jobs = list(jobs)
        self.objective = objective
        self.schedule = schedule
        self.batch_size = jobs[0].batch_size(schedule.batch_size)
        self.steps = 0
        self.models: list[_Model] = []
        starts = accumulate((len(job.table[0]) for job in jobs), initial=0)
        for job, start in zip(jobs, starts, strict=False):
            for share, stream in zip(job.shares, job.stream.spawn(len(job.shares)), strict=True):
                y = job.table[-1].numpy()[share.trained]
                batches = balanced_batches(share.trained + start, y, self.batch_size, stream)
                self.models.append(_Model(job, stream, batches, share.held_out + start))
        self.table = [
            (torch.cat(parts) if len(parts) > 1 else parts[0]).to(schedule.device)
            for parts in zip(*(job.table for job in jobs), strict=True)
        ]
        for job in jobs:
            job.table = []
        # Fresh memory for each batch would cost more than filling it.
        self.buffers = [part.new_empty(0) for part in self.table]
        self.weights: Tensors = {}
        for name in jobs[0].weights:
            stacked = np.stack([model.job.weights[name] for model in self.models])
            self.weights[name] = torch.from_numpy(stacked).to(schedule.device)
        self.averages = {name: weight.clone() for name, weight in self.weights.items()}
        # Adam's steps have one size, so a weight that it sees divided by its rate learns at it.
        self.rates = {
            name: torch.from_numpy(rate).to(self.weights[name])
            for name, rate in jobs[0].relative_rates.items()
        }
        for name, rate in self.rates.items():
            self.weights[name] /= rate
        trained = list(filter(is_trained, self.weights))
        self.means = {name: torch.zeros_like(self.weights[name]) for name in trained}
        self.squares = {name: torch.zeros_like(self.weights[name]) for name in trained}
        self.counts = {name: torch.zeros((), device=schedule.device) for name in trained}

    def effective_weights(self) -> Tensors:
        return self.weights | {name: self.weights[name] * rate for name, rate in self.rates.items()}

    def run(self) -> None:
        while self.jobs:
            self.descend()
            going = [job for job in self.jobs if not self.ends_epoch(job) or self.review(job)]
            if len(going) < len(self.jobs):
                self.keep(going)

    def ends_epoch(self, job: Job) -> bool:
        return self.steps % ceil(len(job.shares[0].trained) / self.batch_size) == 0

    def batch(self, rows: np.ndarray) -> tuple[list[Tensor], Tensor]:
        """The inputs and targets of rows that are (model, row), until the next call."""
        index = torch.from_numpy(rows.ravel()).to(self.schedule.device)
        *inputs, y = (
            torch.index_select(part, 0, index, out=buffer.resize_(0)).unflatten(0, rows.shape)
            for part, buffer in zip(self.table, self.buffers, strict=True)
        )
        return inputs, y

    def descend(self) -> None:
        self.steps += 1
        trained = [self.weights[name].requires_grad_() for name in self.means]
        inputs, y = self.batch(np.stack([next(model.batches) for model in self.models]))
        noise = Noise([model.stream for model in self.models])
        total = (
            self.objective.loss(self.effective_weights(), inputs, y, noise).sum() / self.batch_size
        )
        gradients = dict(zip(self.means, torch.autograd.grad(total, trained), strict=True))
        decayed = [name for name in gradients if name.endswith(".weight")]
        self.update({name: gradients.pop(name) for name in decayed}, self.schedule.weight_decay)
        self.update(gradients, decay=0.0)
        newest_share = max(4 / (self.steps + 3), 1 / _AVERAGED_STEPS)
        with torch.no_grad():
            for name, weight in self.effective_weights().items():
                self.averages[name].lerp_(weight, newest_share)

    @torch.no_grad()
    def update(self, gradients: Tensors, decay: float) -> None:
        adam(
            [self.weights[name] for name in gradients],
            [gradient.contiguous() for gradient in gradients.values()],
            [self.means[name] for name in gradients],
            [self.squares[name] for name in gradients],
            [],
            [self.counts[name] for name in gradients],
            fused=True,
            amsgrad=False,
            beta1=0.9,
            beta2=0.999,
            lr=self.schedule.learning_rate,
            weight_decay=decay,
            decoupled_weight_decay=True,
            eps=1e-8,
            maximize=False,
        )

    @torch.no_grad()
    def review(self, job: Job) -> bool:
        """End an epoch: validate, keep the weights if they are the best, and say if it goes on."""
        schedule = self.schedule
        job.epochs += 1
        positions = [i for i, model in enumerate(self.models) if model.job is job]
        held_out = [part for position in positions for part in self.held_out_outputs(position)]
        going = job.epochs < schedule.epochs
        if held_out and schedule.patience is not None:
            outputs, y = (torch.cat(parts).cpu() for parts in zip(*held_out, strict=True))
            self.require_finite([outputs])
            job.calibrations.append(self.objective.calibrate(outputs.double().numpy(), y.numpy()))
            going &= job.gains_within(schedule.patience) or self.steps < schedule.least_steps
        elif going:
            return True
        if job.best_epoch() == job.epochs:
            kept = {name: average[positions[0]] for name, average in self.averages.items()}
            self.require_finite(kept.values())
            for name, weight in kept.items():
                torch.from_numpy(job.weights[name]).copy_(weight)
        return going

    def held_out_outputs(self, position: int) -> Iterator[tuple[Tensor, Tensor]]:
        """One model's outputs and the targets, a chunk of its held-out rows at a time."""
        rows = self.models[position].held_out
        own = {name: average[position, None] for name, average in self.averages.items()}
        for part in chunks(len(rows), self.schedule.floats_per_row, self.schedule.device):
            inputs, y = self.batch(rows[None, part])
            yield self.objective.outputs(own, inputs, y)[0], y[0].clone()

    def require_finite(self, tensors: Iterable[Tensor]) -> None:
        if not all(tensor.isfinite().all() for tensor in tensors):
            raise InputError(
                f"Training diverged after {self.steps} steps at a learning rate of "
                f"{self.schedule.learning_rate:g}. Lower it, and check the data for extreme values."
            )

    def keep(self, jobs: list[Job]) -> None:
        positions = [i for i, model in enumerate(self.models) if model.job in jobs]
        self.jobs = jobs
        self.models = [self.models[i] for i in positions]
        for tensors in (self.weights, self.averages, self.means, self.squares):
            for name, tensor in tensors.items():
                tensors[name] = tensor.detach()[positions]
