# %%
from dataclasses import dataclass

import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset


@dataclass(frozen=True)
class Settings:
    context: int = 15
    horizon: int = 7
    holdout_days: int = 21
    quantiles: tuple = (0.1, 0.5, 0.9)
    channels: int = 16
    epochs: int = 6
    lr: float = 8e-3


S = Settings()
torch.manual_seed(52)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
# stands in for the download
till = np.random.default_rng(52)
days = pd.date_range("2022-01-03", periods=150)
ledgers = []
for shop in range(1, 6):
    offer = till.random(150) < 0.15
    demand = till.uniform(40, 300) * np.array([0.8, 0.7, 0.8, 1.0, 1.3, 1.8, 0.5])[days.day_of_week] * (1 + 0.3 * offer)
    ledgers.append(pd.DataFrame({"date": days, "store": shop, "promo": 1 * offer, "sales": till.poisson(demand)}))
pd.concat(ledgers).sort_values(["date", "store"]).to_csv("sales.csv", index=False)
# %%
sales = pd.read_csv("sales.csv", parse_dates=["date"]).sort_values(["store", "date"])
cutoff = sales["date"].max() - pd.Timedelta(days=S.holdout_days)
sales["log_sales"] = np.log1p(sales["sales"])
stats = sales[sales["date"] <= cutoff].groupby("store")["log_sales"].agg(["mean", "std"])
sales = sales.join(stats, on="store")
sales["z"] = (sales["log_sales"] - sales["mean"]) / sales["std"]
sales["weekend"] = (sales["date"].dt.day_of_week >= 5).astype(float)
# %%
class Windows(Dataset):
    def __init__(self, frame, holdout):
        self.series, self.index = {}, []
        for store, group in frame.groupby("store"):
            self.series[store] = torch.tensor(group[["z", "promo", "weekend"]].to_numpy(), dtype=torch.float32)
            n_known = int((group["date"] <= cutoff).sum())
            first, end = (n_known, len(group)) if holdout else (S.context, n_known)
            self.index += [(store, t) for t in range(first, end - S.horizon + 1)]

    def __len__(self):
        return len(self.index)

    def __getitem__(self, i):
        store, t = self.index[i]
        past = self.series[store][t - S.context:t]
        future = self.series[store][t:t + S.horizon]
        return past.T, future[:, 1], future[:, 0]


train_ds, valid_ds = Windows(sales, holdout=False), Windows(sales, holdout=True)
train_dl = DataLoader(train_ds, batch_size=60, shuffle=True)
valid_dl = DataLoader(valid_ds, batch_size=60)
# %%
class CausalBlock(nn.Module):
    def __init__(self, channels, dilation):
        super().__init__()
        self.left = 2 * dilation
        self.conv = nn.Conv1d(channels, channels, kernel_size=3, dilation=dilation)
        self.drop = nn.Dropout(0.05)

    def forward(self, x):
        return x + self.drop(F.gelu(self.conv(F.pad(x, (self.left, 0)))))


class QuantileTCN(nn.Module):
    def __init__(self):
        super().__init__()
        self.lift = nn.Conv1d(3, S.channels, 1)
        self.blocks = nn.ModuleList([CausalBlock(S.channels, 2**i) for i in range(3)])
        self.head = nn.Linear(S.channels, S.horizon * len(S.quantiles))
        self.promo_effect = nn.Parameter(torch.zeros(len(S.quantiles)))

    def forward(self, past, planned_promo):
        h = self.lift(past)
        for block in self.blocks:
            h = block(h)
        base = self.head(h[:, :, -1]).view(-1, S.horizon, len(S.quantiles))
        return base + planned_promo.unsqueeze(-1) * self.promo_effect


def pinball(pred, target):
    q = pred.new_tensor(S.quantiles)
    error = target.unsqueeze(-1) - pred
    return torch.maximum(q * error, (q - 1) * error).mean()
# %%
net = QuantileTCN().to(device)
opt = torch.optim.NAdam(net.parameters(), lr=S.lr)
for epoch in range(S.epochs):
    net.train()
    total = 0.0
    for past, promo, target in train_dl:
        past, promo, target = past.to(device), promo.to(device), target.to(device)
        opt.zero_grad()
        loss = pinball(net(past, promo), target)
        loss.backward()
        opt.step()
        total += loss.item() * past.shape[0]
    print(f"epoch {epoch} pinball {total / len(train_ds):.4f}")
# %%
net.eval()
preds, truths = [], []
with torch.no_grad():
    for past, promo, target in valid_dl:
        preds.append(net(past.to(device), promo.to(device)).cpu().numpy())
        truths.append(target.numpy())
preds, truths = np.sort(np.concatenate(preds), axis=-1), np.concatenate(truths)
coverage = ((truths >= preds[..., 0]) & (truths <= preds[..., -1])).mean()

scale = stats.loc[[store for store, _ in valid_ds.index]]
mu, sd = scale[["mean"]].to_numpy(), scale[["std"]].to_numpy()
median_units, true_units = np.expm1(preds[..., 1] * sd + mu), np.expm1(truths * sd + mu)
print(f"80% interval covers {coverage:.1%}, WAPE {np.abs(median_units - true_units).sum() / true_units.sum():.1%}")
