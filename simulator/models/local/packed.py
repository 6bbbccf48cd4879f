"""Runs a planned pass: many branches of the token tree go through the network as one sequence."""

from functools import cache
from itertools import count
from typing import Any

import torch
from transformers import AttentionInterface

from simulator.models.local.tree import Pass

ATTENTION = "lapse_tree"
# Variants of attention that `_Attention` does not compute.
OTHER_VARIANTS = ("sliding_window", "softcap", "s_aux", "position_bias", "alibi")

Pools = list[tuple[torch.Tensor, torch.Tensor]]
"""Each layer's keys and values, by slot."""


def run_pass(network: Any, plan: Pass, pools: Pools, capacity: int, rows: list[int]) -> torch.Tensor:
    """Write the pass's keys and values into the pools, and give the logits of the chosen rows."""
    device = network.device
    output = network(
        input_ids=torch.from_numpy(plan.tokens)[None].to(device),
        position_ids=torch.from_numpy(plan.positions)[None].to(device),
        use_cache=False,
        logits_to_keep=torch.tensor(rows, dtype=torch.long),
        tree_attention=_Attention(plan, pools, capacity),
    )
    logits: torch.Tensor = output.logits[0].float()
    return logits


class _Attention:
    """Attention for the layers of one pass, called once by each in turn."""

    def __init__(self, plan: Pass, pools: Pools, capacity: int) -> None:
        self.plan, self.pools, self.capacity = plan, pools, capacity
        self.layers = count()
        self.tensors = cache(self._tensors)

    def __call__(
        self, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, scale: float | None
    ) -> torch.Tensor:
        layer = next(self.layers)
        _, heads, _, _ = query.shape
        _, key_heads, _, _ = key.shape
        if layer == len(self.pools):
            self.pools.append((self._pool(key), self._pool(value)))
        keys, values = self.pools[layer]
        new, groups = self.tensors(query.device, query.dtype, heads // key_heads)
        keys.index_copy_(0, new, key[0].transpose(0, 1))
        values.index_copy_(0, new, value[0].transpose(0, 1))

        outputs = []
        parts = query.split([len(group.visible) for group in self.plan.groups], dim=2)
        for part, (slots, mask) in zip(parts, groups, strict=True):
            # The query heads that share a key head become more rows, so that no key is repeated.
            output = torch.nn.functional.scaled_dot_product_attention(
                part.reshape(1, key_heads, -1, part.shape[-1]),
                keys.index_select(0, slots).transpose(0, 1)[None],
                values.index_select(0, slots).transpose(0, 1)[None],
                attn_mask=mask,
                scale=scale,
            )
            outputs.append(output.reshape(1, heads, part.shape[2], -1))
        return torch.cat(outputs, dim=2).transpose(1, 2).contiguous()

    def _pool(self, states: torch.Tensor) -> torch.Tensor:
        return states.new_empty(self.capacity, states.shape[1], states.shape[3])

    def _tensors(
        self, device: torch.device, dtype: torch.dtype, repeats: int
    ) -> tuple[torch.Tensor, list[tuple[torch.Tensor, torch.Tensor]]]:
        """The new slots, and each group's slots and additive mask."""
        groups = []
        for slots, visible in self.plan.groups:
            mask = torch.where(torch.from_numpy(visible), 0.0, -torch.inf).to(device, dtype)
            groups.append((torch.from_numpy(slots).to(device), mask.repeat(repeats, 1)[None, None]))
        return torch.from_numpy(self.plan.slots).to(device), groups


def _attend(
    module: Any, query: torch.Tensor, key: torch.Tensor, value: torch.Tensor, mask: Any, **options: Any
) -> tuple[torch.Tensor, None]:
    if mask is not None or any(options.get(name) is not None for name in OTHER_VARIANTS):
        raise NotImplementedError("its attention is not plain causal attention")
    return options["tree_attention"](query, key, value, options.get("scaling")), None


AttentionInterface.register(ATTENTION, _attend)
