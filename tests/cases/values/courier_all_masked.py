# %%
import torch
from torch import nn

torch.manual_seed(23)
device = "cuda" if torch.cuda.is_available() else "cpu"

N_STOPS = 7
maps = torch.rand(5, N_STOPS, 2, device=device)  # stop 0 is the depot
# %%
class Pointer(nn.Module):
    def __init__(self, d=12):
        super().__init__()
        self.key, self.query = nn.Linear(2, d), nn.Linear(2, d)

    def forward(self, coords, here, visited):
        scores = torch.einsum("bnd,bd->bn", self.key(coords), self.query(here))
        return scores.masked_fill(visited, float("-inf")).softmax(-1)

def rollout(policy, coords):
    rows = torch.arange(len(coords), device=device)
    visited = torch.zeros(coords.shape[:2], dtype=torch.bool, device=device)
    visited[:, 0] = True
    route = [torch.zeros_like(rows)]
    for _ in range(N_STOPS):
        probs = policy(coords, coords[rows, route[-1]], visited)
        nxt = torch.multinomial(probs, 1).squeeze(1)
        visited = visited.scatter(1, nxt[:, None], True)
        route.append(nxt)
    return torch.stack(route, 1)

pointer = Pointer().to(device)
# %%
routes = rollout(pointer, maps)
path = maps.gather(1, routes[..., None].expand(-1, -1, 2))
print("tour lengths", (path - path.roll(1, 1)).norm(dim=-1).sum(1))
