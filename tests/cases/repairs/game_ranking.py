# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
N_PLAYERS, N_GAMES = 20, 55
plays = TensorDataset(torch.randint(0, N_PLAYERS, (128,)), torch.randint(0, N_GAMES, (128,)), torch.randint(0, 2, (128,)).float())

# %%
class NCF(nn.Module):
    def __init__(self):
        super().__init__()
        self.players = nn.Embedding(N_PLAYERS, 8)
        self.games = nn.Embedding(N_GAMES, 8)
        self.mlp = nn.Sequential(nn.Linear(16, 16), nn.ReLU(), nn.Linear(16, 1))

    def forward(self, player, game):
        return self.mlp(torch.cat([self.players(player), self.games(game)], dim=-1)).squeeze(-1)

model = NCF().to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
for p, g, liked in DataLoader(plays, batch_size=32):
    loss = F.binary_cross_entropy_with_logits(model(p.to(device), g.to(device)), liked.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()

# %%
@torch.no_grad()
def top_games(player_id, k=5):
    candidates = torch.arange(N_GAMES, device=device)
    who = torch.full_like(candidates, player_id)
    scores = model(candidates, who)
    return scores.topk(k).indices.tolist()

# %%
picks = top_games(7)
