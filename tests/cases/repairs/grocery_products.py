# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from sklearn.preprocessing import LabelEncoder
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
pd.DataFrame({"product": rng.permutation(np.resize([f"sku{i:03d}" for i in range(180)], 360)),
              "discount": rng.random(360).round(2), "reordered": rng.integers(0, 2, 360)}).to_csv("lines.csv", index=False)

# %%
lines = pd.read_csv("lines.csv")
encoder = LabelEncoder()
lines["product"] = encoder.fit_transform(lines["product"])
lines = lines.astype({"product": "int8", "discount": "float32", "reordered": "int8"})
print(lines.memory_usage().sum(), "bytes")

# %%
product = torch.tensor(lines["product"].values).long()
discount = torch.tensor(lines["discount"].values)
reordered = torch.tensor(lines["reordered"].values).float()
loader = DataLoader(TensorDataset(product, discount, reordered), batch_size=60)
model = nn.Embedding(len(encoder.classes_), 2).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
for p, d, r in loader:
    bias, slope = model(p.to(device)).unbind(1)
    loss = F.binary_cross_entropy_with_logits(bias + slope * d.to(device), r.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
