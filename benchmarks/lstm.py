"""LSTMRegressor against stock skorch and a bare torch loop: one thread, full batch."""

import pandas as pd
import torch
from stock import StockLSTM, stock_net
from timing import race

from slopecast import LSTMRegressor, make_windows
from slopecast.datasets import simulate_slope

EPOCHS = 200
X, y = make_windows(simulate_slope(124), "displacement_mm", history=4)
inputs = torch.tensor((X / X.std().max()).to_numpy(), dtype=torch.float32).reshape(-1, 2, 4).mT
labels = torch.tensor((y / y.std()).to_numpy(), dtype=torch.float32)[:, None]


def compare(units: int) -> dict[str, float]:
    """Return our time for an epoch, and how many times as long the others take."""

    def stock() -> None:
        stock_net(StockLSTM(2, units, units), EPOCHS, 0.005).fit(inputs, labels)

    def bare() -> None:
        module = StockLSTM(2, units, units)
        optimizer = torch.optim.Adam(module.parameters(), 0.005, fused=True)
        for _ in range(EPOCHS):
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(module(inputs), labels).backward()
            optimizer.step()

    ours = LSTMRegressor(units, scaling="standard", max_epochs=EPOCHS, batch_size=None)
    seconds = race(
        {"ours": lambda: ours.fit(X, y), "stock skorch": stock, "bare loop": bare}, rounds=9
    )
    own = seconds.pop("ours")
    return {"ours, ms an epoch": 1000 * own / EPOCHS} | {
        f"{name} / ours": time / own for name, time in seconds.items()
    }


if __name__ == "__main__":
    torch.set_num_threads(1)
    print(pd.DataFrame({f"{n} units": compare(n) for n in (16, 50, 100)}).T.round(2).to_string())
