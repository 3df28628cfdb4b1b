"""The paper's LSTM as one would write it with torch alone."""

from torch import Tensor, nn


class StockLSTM(nn.Module):
    """Two LSTM layers over (row, step, channel), read out linearly at the newest step."""

    def __init__(self, n_channels: int, units: int = 16, units_2: int = 16) -> None:
        super().__init__()
        self.first = nn.LSTM(n_channels, int(units), batch_first=True)
        self.second = nn.LSTM(int(units), int(units_2), batch_first=True)
        self.head = nn.Linear(int(units_2), 1)

    def forward(self, sequences: Tensor) -> Tensor:
        """Return (row, 1)."""
        return self.head(self.second(self.first(sequences)[0])[0][:, -1])
