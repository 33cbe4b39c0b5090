"""Keeps a learner apart from torch's global state: its thread count and its random generator."""

import math
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager

import torch


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Faster for small networks, and sums do not depend on the number of cores. Each thread has its own count."""
    threads = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(threads)


def untouched_global_generator() -> AbstractContextManager[None]:
    """For making layers, which always draw their first weights from it."""
    return torch.random.fork_rng(devices=[])


def linear_layers(module: torch.nn.Module) -> list[torch.nn.Linear]:
    return [layer for layer in module.modules() if isinstance(layer, torch.nn.Linear)]


def draw_weights(module: torch.nn.Module, generator: torch.Generator) -> None:
    """What torch gives a new layer, but from a generator that no other thread draws from."""
    for layer in linear_layers(module):
        bound = 1 / math.sqrt(layer.in_features)
        torch.nn.init.uniform_(layer.weight, -bound, bound, generator)
        torch.nn.init.uniform_(layer.bias, -bound, bound, generator)
