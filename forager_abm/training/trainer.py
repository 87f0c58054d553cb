"""PPO in our worlds. Each iteration, the policy acts for one sequence and then learns from it."""

import numpy as np
import torch

from forager_abm.core.contract import is_continuous
from forager_abm.core.draws import stream
from forager_abm.jit.calling import Caller
from forager_abm.training.params import Training
from forager_abm.training.ppo import PPO, Experience
from forager_abm.training.rollout import make_rollout
from forager_abm.training.scaling import InputScale, play_at_random, suitable_scale
from forager_abm.usercode.guard import Guard


class Trainer:
    def __init__(self, settings: Training, seed: int, device: torch.device | str = "cpu") -> None:
        self.settings, self.seed, self.iteration = settings, seed, 0
        self.guard = Guard(settings.world_class, (), seed)
        with self.guard:
            self.rollout = make_rollout(settings, stream(seed, 0))
            self.reward_scale = settings.reward_scale or suitable_scale(settings)
            sample = play_at_random(settings).inputs if settings.scale_inputs else None
        self.input_scale = None if sample is None else InputScale(sample)
        self.connect()
        sizes = self.rollout.inputs.shape[-1], self.rollout.action_count
        self.ppo = PPO(
            settings, *sizes, stream(seed, 1), is_continuous(settings.world_class), device
        )
        self.memory = self.ppo.network.blank_memory(settings.sequences)

    def connect(self) -> None:
        self.call = Caller(self.rollout, self.guard.compiles)

    @property
    def share_left(self) -> float:
        """What annealing leaves of the learning rate. The bonuses fall as its square."""
        return 1 - self.iteration / self.settings.total_iterations if self.settings.anneal else 1.0

    def iterate(self) -> dict[str, float]:
        """One iteration, and its figures for the training log."""
        losses = self.ppo.learn(self.collect(), self.share_left)
        self.iteration += 1
        steps = self.iteration * self.settings.batch_steps
        return {"iteration": self.iteration, "steps": steps} | self.earnings() | losses

    @torch.no_grad()
    def collect(self) -> Experience:
        """Let the policy act for every forager in every world, for one sequence."""
        settings, rollout, tensor = self.settings, self.rollout, self.ppo.tensor
        network, carries_on = self.ppo.network, np.repeat(~rollout.over, settings.foragers)
        first_memory = memory = self.memory * tensor(carries_on)[:, None]
        inputs = np.empty_like(rollout.inputs) if self.input_scale else rollout.inputs
        policies, values = [], []

        def inputs_at(step: int) -> torch.Tensor:
            if self.input_scale:
                inputs[step] = self.input_scale.of(rollout.inputs[step])
            return tensor(inputs[step])  # type: ignore[no-any-return]

        with self.guard:
            self.call("begin")
            for step in range(settings.rollout_length):
                policy, value, memory = network.step(inputs_at(step), memory)
                self.call("step", network.policy.to_draw_from(policy).cpu().numpy(), step)
                policies.append(policy)
                values.append(value)
        self.memory = memory
        values.append(network.step(inputs_at(-1), memory)[1])

        rewards = rollout.rewards * np.float32(self.reward_scale)
        if not np.isfinite(rewards).all() or not np.isfinite(rollout.inputs).all():
            raise ValueError(f"world {settings.world} gave a reward or feature that is not finite")
        if settings.novelty:
            bonus = rarity(rollout.inputs[1:], rollout.live)
            rewards += settings.novelty * self.share_left**2 * bonus
        happened = inputs, rollout.actions, rewards, rollout.terminated, rollout.live
        return Experience(*happened, first_memory, None, torch.stack(policies), torch.stack(values))

    def weights(self) -> dict[str, np.ndarray]:
        """A copy, for a brain that is given the inputs as they come."""
        weights = self.ppo.weights()
        return self.input_scale.folded_into(weights) if self.input_scale else weights

    def earnings(self) -> dict[str, float]:
        """What a forager earned in the last rollout."""
        rollout = self.rollout
        whole = rollout.episode_rewards[~np.isnan(rollout.episode_rewards)]
        return {
            "reward_per_step": float(rollout.rewards[rollout.live].mean()),
            "episode_reward": whole.mean() if len(whole) else np.nan,
        }

    def found_something(self) -> bool:
        """Whether the last rollout held a true ending or a positive reward."""
        rollout = self.rollout
        return bool((rollout.terminated | (rollout.rewards > 0))[rollout.live].any())


def rarity(observations: np.ndarray, live: np.ndarray) -> np.ndarray:
    """For each step, 1 / √(the steps in this batch that led to the same observation), centred."""
    seen = observations[live]
    whole_rows = seen.view(f"V{seen[0].nbytes}").ravel()
    _, kind, counts = np.unique(whole_rows, return_inverse=True, return_counts=True)
    bonus = np.zeros(live.shape, np.float32)
    bonus[live] = counts[kind] ** -0.5
    bonus[live] -= bonus[live].mean()  # or it would pay never to end an episode
    return bonus
