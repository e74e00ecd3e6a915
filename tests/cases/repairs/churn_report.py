# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.metrics import f1_score
from torch import nn

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
df = pd.DataFrame(rng.normal(size=(160, 4)), columns=["tenure", "charges", "calls", "usage"])
df["churn"] = (df["calls"] - df["tenure"] + rng.normal(0, 0.5, 160) > 0).astype(int)
X = torch.tensor(df.drop(columns="churn").values, dtype=torch.float32, device=device)
y = torch.tensor(df["churn"].values, dtype=torch.float32, device=device)
X_train, X_test, y_train, y_test = X[:120], X[120:], y[:120], y[120:]

# %%
model = nn.Sequential(nn.Linear(4, 12), nn.ReLU(), nn.Linear(12, 1)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
for epoch in range(40):
    loss = F.binary_cross_entropy_with_logits(model(X_train).squeeze(1), y_train)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

# %%
model.eval()
with torch.no_grad():
    y_pred = torch.sigmoid(model(X_test)).squeeze(1).cpu().numpy()
y_true = y_test.cpu().numpy()
f1 = f1_score(y_true, y_pred)
print("F1", f1)
