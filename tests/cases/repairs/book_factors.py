# %%
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
rng = np.random.default_rng(0)

# %%
N_USERS, N_BOOKS = 30, 45
ratings = pd.DataFrame({"user": rng.integers(0, N_USERS, 256), "book": rng.integers(0, N_BOOKS, 256),
                        "rating": rng.integers(1, 6, 256).astype("float32")})
loader = DataLoader(TensorDataset(*(torch.tensor(ratings[c].values) for c in ratings)), batch_size=64, shuffle=True)

# %%
class Factors(nn.Module):
    def __init__(self, k=10):
        super().__init__()
        self.user = nn.Embedding(N_USERS, k)
        self.book = nn.Embedding(N_BOOKS, k)
        self.offset = nn.Parameter(torch.tensor(3.0))

    def forward(self, u, b):
        score = self.user(u) @ self.book(b)
        return score + self.offset

model = Factors().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

# %%
for u, b, r in loader:
    loss = F.mse_loss(model(u.to(device), b.to(device)), r.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
