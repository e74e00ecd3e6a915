# %%
import math
from types import SimpleNamespace

import torch
from torch import nn

torch.manual_seed(1234)
opts = SimpleNamespace(graph_size=8, batch_size=6, dim=16, tanh_clipping=10.0, n_batches=3,
                       device="cuda" if torch.cuda.is_available() else "cpu")
# %%
class AttentionModel(nn.Module):
    def __init__(self, dim, tanh_clipping):
        super().__init__()
        self.init_embed, self.project_query = nn.Linear(2, dim), nn.Linear(2 * dim, dim)
        self.tanh_clipping = tanh_clipping

    def _get_probs(self, nodes, current, visited):
        here = nodes[torch.arange(len(nodes), device=nodes.device), current]
        query = self.project_query(torch.cat([nodes.mean(1), here], dim=-1))
        logits = self.tanh_clipping * torch.tanh((nodes @ query[..., None])[..., 0] / math.sqrt(nodes.size(-1)))
        return logits.masked_fill(visited, -math.inf).softmax(-1)

    def forward(self, coords):
        batch, n, _ = coords.shape
        nodes = self.init_embed(coords)
        current = torch.zeros(batch, dtype=torch.long, device=coords.device)
        visited = torch.zeros(batch, n, dtype=torch.bool, device=coords.device).scatter(1, current[:, None], True)
        tour, log_likelihood = [current], 0.0
        for _ in range(n):
            probs = self._get_probs(nodes, current, visited)
            current = probs.multinomial(1).squeeze(1)
            log_likelihood = log_likelihood + probs.gather(1, current[:, None]).squeeze(1).log()
            visited = visited.scatter(1, current[:, None], True)
            tour.append(current)
        return torch.stack(tour, dim=1), log_likelihood
# %%
def tour_length(coords, tour):
    stops = coords.gather(1, tour[..., None].expand(-1, -1, 2))
    return (stops - stops.roll(1, dims=1)).norm(dim=-1).sum(1)

def train_batch(model, optimizer, coords):
    tour, log_likelihood = model(coords)
    cost = tour_length(coords, tour)
    loss = ((cost - cost.mean()) * log_likelihood).mean()
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return cost.mean().item()

model = AttentionModel(opts.dim, opts.tanh_clipping).to(opts.device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for batch_id in range(opts.n_batches):
    coords = torch.rand(opts.batch_size, opts.graph_size, 2).to(opts.device)
    print(batch_id, train_batch(model, optimizer, coords))
