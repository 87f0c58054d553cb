"""The recurrent actor-critic."""

import torch
from torch import Tensor, nn


class ActorCritic(nn.Module):
    """An LSTM with a policy head and a value head. The critic may have an LSTM of its own.

    The heads are linear, unless `head_units` puts a ReLU layer before each.
    A memory is a tensor of [LSTM, output or cell, world, unit].
    """

    def __init__(
        self,
        inputs: int,
        actions: int,
        units: int,
        head_units: int,
        separate_critic: bool,
        seed: int,
    ) -> None:
        super().__init__()
        self.actor = nn.LSTM(inputs, units)
        self.critic = nn.LSTM(inputs, units) if separate_critic else None
        self.before_policy = nn.Linear(units, head_units) if head_units else None
        self.before_value = nn.Linear(units, head_units) if head_units else None
        self.policy = nn.Linear(head_units or units, actions)
        self.value = nn.Linear(head_units or units, 1)

        generator = torch.Generator().manual_seed(seed)
        for name, weights in self.named_parameters():
            if "bias" in name:
                nn.init.zeros_(weights)
            elif "weight_ih" in name:
                nn.init.xavier_uniform_(weights, generator=generator)
            else:  # a small gain makes the first policy close to uniform
                nn.init.orthogonal_(weights, 0.01 if name == "policy.weight" else 1, generator)

    def blank_memory(self, worlds: int) -> Tensor:
        return self.value.weight.new_zeros(
            2 if self.critic else 1, 2, worlds, self.actor.hidden_size
        )

    def forward(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor]:
        """Log probabilities and values along whole sequences of [step, world, input]."""
        outputs = [
            lstm(inputs, (state[:1].contiguous(), state[1:].contiguous()))[0]
            for lstm, state in zip(self._lstms(), memory, strict=True)
        ]
        return self._heads(outputs[0], outputs[-1])

    def step(self, inputs: Tensor, memory: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """The same for one step of [world, input], with the memory after it."""
        states = [
            torch.stack(torch.lstm_cell(inputs, tuple(state), *lstm.all_weights[0]))
            for lstm, state in zip(self._lstms(), memory, strict=True)
        ]
        return *self._heads(states[0][0], states[-1][0]), torch.stack(states)

    def _lstms(self) -> list[nn.LSTM]:
        return [self.actor, self.critic] if self.critic else [self.actor]

    def _heads(self, for_actor: Tensor, for_critic: Tensor) -> tuple[Tensor, Tensor]:
        if self.before_policy and self.before_value:
            for_actor = self.before_policy(for_actor).relu()
            for_critic = self.before_value(for_critic).relu()
        return self.policy(for_actor).log_softmax(-1), self.value(for_critic).squeeze(-1)
