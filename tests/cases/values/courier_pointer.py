# %%
import torch
from torch import nn

torch.manual_seed(33)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
N_STOPS = 7
# %%
class Pointer(nn.Module):
    def __init__(self, width=16):
        super().__init__()
        self.embed, self.query = nn.Linear(2, width), nn.Linear(width, width)

    def forward(self, xy, here, visited):
        keys = self.embed(xy)
        q = self.query(keys[torch.arange(len(xy), device=xy.device), here])
        scores = torch.einsum("bd,bnd->bn", q, keys).masked_fill(visited, float("-inf"))
        return scores.softmax(-1)

def rollout(policy, xy):
    here = torch.zeros(len(xy), dtype=torch.long, device=device)
    visited = torch.zeros(len(xy), N_STOPS, dtype=torch.bool, device=device)
    visited[:, 0] = True
    route, logp = [here], 0
    for _ in range(N_STOPS):
        probs = policy(xy, here, visited)
        here = torch.multinomial(probs, 1).squeeze(1)
        logp = logp + probs.gather(1, here[:, None]).squeeze(1).log()
        visited = visited.scatter(1, here[:, None], True)
        route.append(here)
    return torch.stack(route, 1), logp

def round_trip(xy, route):
    path = xy.gather(1, route[..., None].expand(-1, -1, 2))
    return (path - path.roll(1, 1)).norm(dim=-1).sum(1)
# %%
policy = Pointer().to(device)
opt = torch.optim.Adam(policy.parameters(), lr=1e-3)
distances = []
for update in range(4):
    xy = torch.rand(10, N_STOPS, 2, device=device)
    route, logp = rollout(policy, xy)
    km = round_trip(xy, route)
    opt.zero_grad()
    ((km - km.mean()) * logp).mean().backward()
    opt.step()
    distances.append(km.mean().item())
