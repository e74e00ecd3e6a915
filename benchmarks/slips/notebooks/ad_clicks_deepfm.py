# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from sklearn.metrics import log_loss, roc_auc_score
from torch.utils.data import DataLoader, TensorDataset

params = {"emb": 6, "hidden": 24, "lr": 0.01, "batch_size": 200, "epochs": 5, "min_count": 3, "seed": 101}
torch.manual_seed(params["seed"])
device = "cuda" if torch.cuda.is_available() else "cpu"
FIELDS = ["site", "advertiser", "os", "slot"]
# %%
r = np.random.default_rng(101)
n = 2000
site, adv, system, slot = r.integers(0, 15, n), r.integers(0, 10, n), r.integers(0, 3, n), r.integers(0, 4, n)
score = r.normal(0, 0.8, 15)[site] + 1.2 * (adv % 3 == system) - 0.5 * slot - 0.5
pd.DataFrame({
    "day": np.sort(r.integers(1, 11, n)),
    "site": [f"s{v:02d}" for v in site],
    "advertiser": [f"a{v}" for v in adv],
    "os": np.array(["android", "ios", "desktop"])[system],
    "slot": slot,
    "click": (r.random(n) < 1 / (1 + np.exp(-score))).astype(int),
}).to_csv("impressions.csv", index=False)
# %% [markdown]
# The last two days are held out. Index 0 of each field is for rare and unseen values.
# %%
log = pd.read_csv("impressions.csv")
past, future = log[log.day <= 8], log[log.day > 8]
vocabs = {}
for field in FIELDS:
    counts = past[field].value_counts()
    vocabs[field] = {v: i for i, v in enumerate(counts.index[counts >= params["min_count"]], start=1)}


def encode(frame):
    ids = np.column_stack([frame[f].map(vocabs[f]).fillna(0).astype("int64") for f in FIELDS])
    return TensorDataset(torch.from_numpy(ids), torch.tensor(frame.click.to_numpy(), dtype=torch.float32))


train_loader = DataLoader(encode(past), batch_size=params["batch_size"], shuffle=True)
test_loader = DataLoader(encode(future), batch_size=512, shuffle=False)
print(len(past), len(future), "CTR", round(past.click.mean(), 3))
# %%
class DeepFM(nn.Module):
    def __init__(self, sizes, emb, hidden):
        super().__init__()
        self.register_buffer("offsets", torch.tensor([0] + sizes[:-1]).cumsum(0))
        self.first_order = nn.Embedding(sum(sizes), 1)
        self.factors = nn.Embedding(sum(sizes), emb)
        self.deep = nn.Sequential(nn.Linear(len(sizes) * emb, hidden), nn.ReLU(), nn.Dropout(0.2), nn.Linear(hidden, 1))
        nn.init.zeros_(self.first_order.weight)
        nn.init.normal_(self.factors.weight, std=0.05)

    def forward(self, ids):
        ids = ids + self.offsets
        v = self.factors(ids)
        pairwise = 0.5 * (v.sum(1).pow(2) - v.pow(2).sum(1)).sum(1, keepdim=True)
        return (self.first_order(ids).sum(1) + pairwise + self.deep(v.flatten(1))).squeeze(1)


model = DeepFM([len(vocabs[f]) + 1 for f in FIELDS], params["emb"], params["hidden"]).to(device)
# %%
class Runner:
    def __init__(self, model, lr):
        self.model = model
        self.criterion = nn.BCEWithLogitsLoss()
        self.optimizer = torch.optim.Adam(model.parameters(), lr=lr)

    def fit_epoch(self, loader):
        self.model.train()
        total = 0.0
        for ids, click in loader:
            self.optimizer.zero_grad()
            loss = self.criterion(self.model(ids.to(device)), click.to(device))
            loss.backward()
            self.optimizer.step()
            total += loss.item() * len(ids)
        return total / len(loader.dataset)

    def predict(self, loader):
        self.model.eval()
        with torch.no_grad():
            return torch.cat([torch.sigmoid(self.model(ids.to(device))) for ids, _ in loader]).cpu().numpy()


runner = Runner(model, params["lr"])
for e in range(params["epochs"]):
    print("epoch", e, "logloss", round(runner.fit_epoch(train_loader), 4))
# %%
p_click = runner.predict(test_loader)
print("AUC", round(roc_auc_score(future.click, p_click), 4))
print("logloss", round(log_loss(future.click, p_click), 4))
print("constant baseline", round(log_loss(future.click, np.full(len(future), past.click.mean())), 4))
