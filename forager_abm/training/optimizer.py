"""Adam (Kingma and Ba 2015), and SOAP (Vyas et al. 2024), which torch does not have.

SOAP is Adam run in the eigenbasis of each layer's gradients. On a small LSTM it needs several
times fewer steps, and each costs little more.
"""

import torch
from torch import Tensor, nn

BETA1, BETA2 = 0.9, 0.999
SOAP_BETA2 = 0.95
STEPS_PER_BASIS = 10


class LayerOptimizer(nn.Module):
    """Treats all of a layer's weights and biases as one matrix, with a row for each output."""

    steps: Tensor
    mean: Tensor
    square: Tensor
    row_spread: Tensor
    column_spread: Tensor
    row_basis: Tensor
    column_basis: Tensor

    def __init__(self, layer: nn.Module, soap: bool, eps: float) -> None:
        super().__init__()
        self.weights, self.soap, self.eps = list(layer.parameters()), soap, eps
        self.widths = [weights[0].numel() for weights in self.weights]
        rows, columns = len(self.weights[0]), sum(self.widths)
        state = {name: torch.zeros(rows, columns) for name in ("mean", "square")}
        if soap:
            for side, size in (("row", rows), ("column", columns)):
                state[f"{side}_spread"] = torch.zeros(size, size)
                state[f"{side}_basis"] = torch.eye(size)
        for name, tensor in (state | {"steps": torch.zeros(1, dtype=torch.int64)}).items():
            self.register_buffer(name, tensor)

    @torch.no_grad()
    def step(self, learning_rate: float) -> None:
        gradient = torch.column_stack([weights.grad for weights in self.weights])  # type: ignore[misc]
        step, beta2 = int(self.steps.add_(1)), SOAP_BETA2 if self.soap else BETA2
        mean = self.mean.lerp_(gradient, 1 - BETA1)
        if self.soap:
            self._follow(gradient, step)
            gradient, mean = self._rotate(gradient), self._rotate(mean)
        self.square.lerp_(gradient.square(), 1 - beta2)
        update = mean / ((self.square / (1 - beta2**step)).sqrt() + self.eps)
        if self.soap:
            update = self.row_basis @ update @ self.column_basis.T
        for weights, part in zip(self.weights, update.split(self.widths, 1), strict=True):
            weights.sub_(part.view_as(weights), alpha=learning_rate / (1 - BETA1**step))

    def _rotate(self, matrix: Tensor) -> Tensor:
        return self.row_basis.T @ matrix @ self.column_basis

    def _follow(self, gradient: Tensor, step: int) -> None:
        """Track how the gradients spread, and now and then turn the basis to match."""
        self.row_spread.lerp_(gradient @ gradient.T, 1 - SOAP_BETA2)
        self.column_spread.lerp_(gradient.T @ gradient, 1 - SOAP_BETA2)
        if step < 5 or step % STEPS_PER_BASIS == 0:
            rows, columns = _eigenvectors(self.row_spread), _eigenvectors(self.column_spread)
            row_turn, column_turn = rows.T @ self.row_basis, self.column_basis.T @ columns
            self.square.copy_(row_turn.square() @ self.square @ column_turn.square())
            self.row_basis.copy_(rows)
            self.column_basis.copy_(columns)


def _eigenvectors(spread: Tensor) -> Tensor:
    """Found on the CPU, since Apple's GPU has no float64."""
    return torch.linalg.eigh(spread.cpu().double().nan_to_num()).eigenvectors.float().to(spread)
