"""The pretrained network: an LSTM reads the window, and a head answers for any horizon."""

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from slopecast.neural.pretrained._features import N_AHEAD_FEATURES, N_GUESSES, N_STEP_FEATURES

QUANTILES = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.99)
_MEDIAN = len(QUANTILES) // 2


class SlopeNetwork(nn.Module):
    """Map `Inputs` to a point forecast followed by `QUANTILES`, in the inputs' unit."""

    def __init__(self, width: int = 96, head_width: int = 96) -> None:
        super().__init__()
        self.embed = nn.Linear(N_STEP_FEATURES, width)
        self.lstm = nn.LSTM(width, width, batch_first=True)
        self.summarise = nn.Linear(2 * width, width)
        self.from_state = nn.Linear(width, head_width)
        self.from_ahead = nn.Linear(N_AHEAD_FEATURES, head_width, bias=False)
        self.mix = nn.Linear(head_width, head_width // 2)
        self.answer = nn.Linear(head_width // 2, N_GUESSES + 1 + len(QUANTILES))
        with torch.no_grad():
            self.answer.weight *= 0.1
            self.answer.bias.zero_()

    def forward(self, steps: Tensor, started: Tensor, ahead: Tensor, guesses: Tensor) -> Tensor:
        """Return (row, origin, horizon, 1 + quantile)."""
        return self.answer_from(self.read(steps, started, ahead.shape[1]), ahead, guesses)

    def read(self, steps: Tensor, started: Tensor, n_origins: int) -> Tensor:
        """Return the state of knowledge at each of the last `n_origins` steps."""
        embedded = silu(self.embed(steps)) * started[..., None]
        memory, _ = self.lstm(embedded)
        state = torch.cat([memory[:, -n_origins:], embedded[:, -n_origins:]], dim=-1)
        return silu(self.summarise(state))

    def answer_from(self, state: Tensor, ahead: Tensor, guesses: Tensor) -> Tensor:
        """Forecast from each state, for each horizon."""
        hidden = silu(self.mix(silu(self.from_state(state)[:, :, None] + self.from_ahead(ahead))))
        gates, free, skew, gaps = self.answer(hidden).split([N_GUESSES, 1, 1, 2 * _MEDIAN], -1)
        # Gating simple forecasts extrapolates exactly where the record is smooth.
        point = (0.3 * gates * guesses).sum(-1, keepdim=True) + torch.sinh(free.clamp(-6, 6))
        below, above = torch.exp(2 * gaps.clamp(-5, 4) - 1.5).chunk(2, dim=-1)
        median = point.detach() + skew * (below[..., :1] + above[..., :1])
        lower, upper = median - below.cumsum(-1).flip(-1), median + above.cumsum(-1)
        return torch.cat([point, lower, median, upper], dim=-1)
