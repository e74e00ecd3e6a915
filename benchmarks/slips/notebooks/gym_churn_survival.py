# %%
# How long do members stay? A neural Cox model, since many have not left yet.
import numpy as np
import pandas as pd
import torch
from sklearn.compose import ColumnTransformer
from sklearn.impute import SimpleImputer
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from torch import nn

RANDOM_STATE = 12
torch.manual_seed(RANDOM_STATE)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
g = np.random.default_rng(RANDOM_STATE)
raw = pd.DataFrame({
    "age": g.integers(18, 70, 500),
    "first_month_visits": g.poisson(7, 500),
    "km_from_gym": g.gamma(2, 2, 500).round(1),
    "plan": g.choice(["monthly", "annual", "student"], 500),
})
hazard = np.exp(0.2 * raw.km_from_gym - 0.25 * raw.first_month_visits - 0.8 * (raw.plan == "annual"))
leaves, observed = g.exponential(120 / hazard), g.uniform(200, 900, 500)
raw["days"] = np.ceil(np.minimum(leaves, observed))
raw["cancelled"] = (leaves <= observed).astype(int)
raw.loc[g.random(500) < 0.08, "km_from_gym"] = np.nan
raw.to_csv("members.csv", index=False)
# %%
members = pd.read_csv("members.csv")
print(members.isna().sum().to_dict())
rest, test = train_test_split(members, test_size=0.2, stratify=members.cancelled, random_state=RANDOM_STATE)
train, dev = train_test_split(rest, test_size=0.2, stratify=rest.cancelled, random_state=RANDOM_STATE)

prep = ColumnTransformer([
    ("num", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), ["age", "first_month_visits", "km_from_gym"]),
    ("cat", OneHotEncoder(handle_unknown="ignore", sparse_output=False), ["plan"]),
]).fit(train)


def tensors(part):
    arrays = prep.transform(part), part.days.to_numpy(), part.cancelled.to_numpy()
    return [torch.tensor(a, dtype=torch.float32, device=device) for a in arrays]


X_train, t_train, e_train = tensors(train)
X_dev, t_dev, e_dev = tensors(dev)
X_test, t_test, e_test = tensors(test)
# %%
def cox_loss(risk, time, event):
    """Negative partial log-likelihood, with Breslow's rule for ties."""
    at_risk = time[None, :] >= time[:, None]
    log_denominator = torch.where(at_risk, risk[None, :], -torch.inf).logsumexp(dim=1)
    return -((risk - log_denominator) * event).sum() / event.sum()


def concordance(risk, time, event):
    comparable = (time[:, None] < time[None, :]) & event.bool()[:, None]
    return (risk[:, None] > risk[None, :])[comparable].float().mean().item()


deepsurv = nn.Sequential(
    nn.Linear(X_train.shape[1], 24),
    nn.ELU(),
    nn.Dropout(0.15),
    nn.Linear(24, 1, bias=False),
).to(device)
optimizer = torch.optim.Adam(deepsurv.parameters(), lr=0.01, weight_decay=1e-3)
plateau = torch.optim.lr_scheduler.ReduceLROnPlateau(optimizer, mode="min", factor=0.5, patience=4)
# %%
history = []
for epoch in range(30):
    deepsurv.train()
    optimizer.zero_grad()
    loss = cox_loss(deepsurv(X_train).squeeze(1), t_train, e_train)
    loss.backward()
    optimizer.step()

    deepsurv.eval()
    with torch.no_grad():
        dev_loss = cox_loss(deepsurv(X_dev).squeeze(1), t_dev, e_dev).item()
    plateau.step(dev_loss)
    history.append({"train": loss.item(), "dev": dev_loss, "lr": optimizer.param_groups[0]["lr"]})
print(pd.DataFrame(history).iloc[::6])
# %%
deepsurv.eval()
with torch.no_grad():
    test_risk = deepsurv(X_test).squeeze(1)
print(f"C-index: {concordance(test_risk, t_test, e_test):.3f}")
bands = test.assign(band=pd.qcut(test_risk.cpu().numpy(), 3, labels=["low", "mid", "high"]))
print(bands.groupby("band", observed=True).cancelled.mean())
