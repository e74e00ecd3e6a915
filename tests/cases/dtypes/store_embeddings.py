# %%
import numpy as np
import pandas as pd
import torch
from torch import nn

np.random.seed(9)
N = 64
sales = pd.DataFrame({
    "store": np.random.choice(list("ABCDE"), N), "weekday": np.random.randint(0, 7, N),
    "discount": np.random.rand(N), "temp": np.random.randn(N), "log_sales": np.random.randn(N) + 5,
})
cat_cols, num_cols = ["store", "weekday"], ["discount", "temp"]
for c in cat_cols:
    sales[c] = sales[c].astype("category").cat.codes
cardinalities = [sales[c].nunique() for c in cat_cols]

X = torch.tensor(sales[cat_cols + num_cols].values, dtype=torch.float32)
Y = torch.tensor(sales[["log_sales"]].values, dtype=torch.float32)

# %%
class EntityEmbeddingNet(nn.Module):
    def __init__(self, cardinalities, n_num):
        super().__init__()
        self.embs = nn.ModuleList([nn.Embedding(n, 3) for n in cardinalities])
        self.mlp = nn.Sequential(nn.Linear(3 * len(cardinalities) + n_num, 12), nn.ReLU(), nn.Linear(12, 1))

    def forward(self, x):
        x_cat, x_num = x[:, :len(self.embs)], x[:, len(self.embs):]
        parts = [emb(x_cat[:, j]) for j, emb in enumerate(self.embs)]
        return self.mlp(torch.cat(parts + [x_num], 1))

def fit(model, epochs):
    opt = torch.optim.Adam(model.parameters(), 0.03)
    losses = []
    for _ in range(epochs):
        loss = nn.functional.l1_loss(model(X), Y)
        opt.zero_grad(); loss.backward(); opt.step()
        losses.append(loss.item())
    return losses

# %%
model = EntityEmbeddingNet(cardinalities, len(num_cols))
losses = fit(model, 5)
