# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, Dataset

params = {"dim": 12, "lr": 0.03, "l2": 1e-3, "batch": 128, "epochs": 6, "top_k": 10}
np.random.seed(23)
torch.manual_seed(23)
device = "cpu"
if torch.cuda.is_available():
    device = "cuda"
# %%
# stands in for the download
radio = np.random.default_rng(5)
scene = radio.integers(0, 6, 96)
plays = []
for fan in range(80):
    liking = np.where(scene == fan % 6, 25.0, 1.0)
    for turn, song in enumerate(radio.choice(96, radio.integers(10, 17), replace=False, p=liking / liking.sum())):
        plays.append({"listener": f"u{fan:03d}", "track": f"TR{song:04d}", "played_at": 1000 * turn + fan})
pd.DataFrame(plays).to_parquet("listens.parquet", index=False)
# %%
listens = pd.read_parquet("listens.parquet").drop_duplicates(["listener", "track"])
listens["uid"] = listens["listener"].astype("category").cat.codes.astype("int64")
tracks = listens["track"].astype("category")
listens["iid"] = tracks.cat.codes.astype("int64")
num_users = listens["uid"].max() + 1
num_items = listens["iid"].max() + 1

listens = listens.sort_values("played_at")
held_out = listens.groupby("uid").tail(1).sort_values("uid")
history = listens.drop(held_out.index)
heard = history.groupby("uid")["iid"].agg(set).to_dict()
print(f"{num_users} listeners x {num_items} tracks, density {len(history) / (num_users * num_items):.3f}")
# %%
class Triples(Dataset):
    """(listener, a track they played, a freshly drawn track they did not)."""

    def __init__(self, frame):
        self.pairs = frame[["uid", "iid"]].values.tolist()

    def __len__(self):
        return len(self.pairs)

    def __getitem__(self, idx):
        user, positive = self.pairs[idx]
        negative = np.random.randint(num_items)
        while negative in heard[user]:
            negative = np.random.randint(num_items)
        return user, positive, negative


loader = DataLoader(Triples(history), batch_size=params["batch"], shuffle=True)
# %%
class BPR(nn.Module):
    def __init__(self, num_users, num_items, dim):
        super().__init__()
        self.user_emb = nn.Embedding(num_users, dim)
        self.item_emb = nn.Embedding(num_items, dim)
        self.popularity = nn.Parameter(torch.zeros(num_items))
        for table in (self.user_emb, self.item_emb):
            nn.init.xavier_normal_(table.weight)

    def forward(self, user, positive, negative):
        u, i, j = self.user_emb(user), self.item_emb(positive), self.item_emb(negative)
        pos_score = torch.einsum("bd,bd->b", u, i) + self.popularity[positive]
        neg_score = torch.einsum("bd,bd->b", u, j) + self.popularity[negative]
        norm = (u.square() + i.square() + j.square()).sum(-1).mean()
        return pos_score, neg_score, norm

    def score_all(self, user):
        return self.user_emb(user) @ self.item_emb.weight.T + self.popularity


model = BPR(int(num_users), int(num_items), params["dim"]).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=params["lr"])
# %%
seen = torch.zeros(num_users, num_items, dtype=torch.bool)
seen[torch.tensor(history["uid"].values), torch.tensor(history["iid"].values)] = True
seen = seen.to(device)


@torch.no_grad()
def top_tracks(users, k):
    model.eval()
    scores = model.score_all(users).masked_fill(seen[users], float("-inf"))
    return torch.topk(scores, k, dim=1).indices


def ranking_metrics(k):
    users = torch.tensor(held_out["uid"].values, device=device)
    wanted = torch.tensor(held_out["iid"].values, device=device)
    hit = (top_tracks(users, k) == wanted.unsqueeze(1)).float()
    discount = 1 / torch.log2(torch.arange(2, k + 2, device=device))
    return hit.sum(1).mean().item(), (hit * discount).sum(1).mean().item()
# %%
for epoch in range(1, params["epochs"] + 1):
    model.train()
    losses = []
    for user, positive, negative in loader:
        pos_score, neg_score, norm = model(user.to(device), positive.to(device), negative.to(device))
        loss = -F.logsigmoid(pos_score - neg_score).mean() + params["l2"] * norm
        model.zero_grad()
        loss.backward()
        optimizer.step()
        losses.append(loss.detach())
    hr, ndcg = ranking_metrics(params["top_k"])
    print(f"ep {epoch} bpr {torch.stack(losses).mean():.4f} HR {hr:.3f} NDCG {ndcg:.3f}")
# %%
for uid, row in enumerate(top_tracks(torch.arange(2, device=device), 4).tolist()):
    print(uid, [tracks.cat.categories[i] for i in row])
