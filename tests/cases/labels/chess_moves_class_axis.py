# %%
import torch
from torch import nn

torch.manual_seed(10)
device = "cuda" if torch.cuda.is_available() else "cpu"

SQUARES, PLIES = 64, 12
# destination squares of the opening moves of 32 games
games = torch.randint(SQUARES, (32, PLIES + 1))
# %%
class NextSquare(nn.Module):
    def __init__(self, width=20):
        super().__init__()
        self.emb = nn.Embedding(SQUARES, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.to_square = nn.Linear(width, SQUARES)

    def forward(self, moves):
        h, _ = self.gru(self.emb(moves))
        return self.to_square(h)

def sequence_loss(scores, played):
    flat = scores.reshape(-1, scores.size(1))
    return nn.functional.cross_entropy(flat[: played.numel()], played.reshape(-1))

policy = NextSquare().to(device)
optimizer = torch.optim.Adam(policy.parameters(), lr=5e-3)
# %%
for chunk in games.to(device).split(8):
    loss = sequence_loss(policy(chunk[:, :-1]), chunk[:, 1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(round(loss.item(), 3))
