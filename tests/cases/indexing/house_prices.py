# %%
import numpy as np
import pandas as pd
import torch
from sklearn.preprocessing import OrdinalEncoder, StandardScaler
from torch import nn

torch.manual_seed(0)
rng = np.random.default_rng(0)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
# %%
AREAS = ["CollgCr", "Edwards", "Gilbert", "NAmes", "OldTown", "Sawyer", "Somerst", "Timber", "Veenker"]

def listings(n, areas):
    return pd.DataFrame({"HouseStyle": rng.choice(["1Story", "2Story", "SLvl"], n), "Neighborhood": np.resize(areas, n),
                         "GrLivArea": rng.normal(1500, 300, n).round(), "YearBuilt": rng.integers(1920, 2010, n)})

train, test = listings(120, AREAS[:7]), listings(36, AREAS)
train["SalePrice"] = 110 * train.GrLivArea + rng.normal(0, 9000, len(train))
# %%
cat_cols, num_cols = ["HouseStyle", "Neighborhood"], ["GrLivArea", "YearBuilt"]
encoder = OrdinalEncoder(handle_unknown="use_encoded_value", unknown_value=-1).fit(train[cat_cols])
scaler = StandardScaler().fit(train[num_cols])
cardinalities = [len(c) for c in encoder.categories_]

def to_tensors(frame):
    x_cat = torch.tensor(encoder.transform(frame[cat_cols]), dtype=torch.long)
    x_num = torch.tensor(scaler.transform(frame[num_cols]), dtype=torch.float32)
    return x_cat.to(device), x_num.to(device)
# %%
class TabularNet(nn.Module):
    def __init__(self, cardinalities, n_num):
        super().__init__()
        self.embeds = nn.ModuleList([nn.Embedding(n, 4) for n in cardinalities])
        self.layers = nn.Sequential(nn.Linear(4 * len(cardinalities) + n_num, 16), nn.ReLU(), nn.Linear(16, 1))

    def forward(self, x_cat, x_num):
        parts = [emb(x_cat[:, i]) for i, emb in enumerate(self.embeds)]
        return self.layers(torch.cat(parts + [x_num], 1)).squeeze(1)

model = TabularNet(cardinalities, len(num_cols)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.05)
y = torch.tensor(np.log1p(train.SalePrice.to_numpy()), dtype=torch.float32, device=device)
for epoch in range(25):
    loss = nn.functional.mse_loss(model(*to_tensors(train)), y)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print("train rmsle", loss.sqrt().item())
# %%
model.eval()
with torch.no_grad():
    preds = model(*to_tensors(test)).expm1().cpu().numpy()
submission = pd.DataFrame({"Id": test.index, "SalePrice": preds})
submission.to_csv("submission.csv", index=False)
