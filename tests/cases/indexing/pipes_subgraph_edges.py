# %%
import torch
from torch import nn

torch.manual_seed(19)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# water network: 45 junctions on a ring main, with cross connections
junction = torch.arange(45)
pipes = torch.cat([torch.stack([junction, (junction + hop) % 45]) for hop in (1, 4)], dim=1)
readings = torch.randn(45, 3)
pressure = readings.sum(1)
has_sensor = junction % 3 != 0
# %%
def restrict(x, y, edges, keep):
    inside = keep[edges[0]] & keep[edges[1]]
    sub_edges = edges[:, inside]
    return x[keep], y[keep], sub_edges

x, y, edge_index = (t.to(device) for t in restrict(readings, pressure, pipes, has_sensor))
print(x.shape, edge_index.shape)
# %%
class FlowLayer(nn.Module):
    def __init__(self, d_in, d_out):
        super().__init__()
        self.own, self.upstream = nn.Linear(d_in, d_out), nn.Linear(d_in, d_out)

    def forward(self, h, edges):
        src, dst = edges
        inflow = torch.zeros_like(h).index_add(0, dst, h.index_select(0, src))
        return self.own(h) + self.upstream(inflow)

gnn = FlowLayer(3, 1).to(device)
optimizer = torch.optim.Adam(gnn.parameters(), lr=0.05)
# %%
for step in range(15):
    optimizer.zero_grad()
    err = (gnn(x, edge_index).squeeze(1) - y).pow(2).mean()
    err.backward()
    optimizer.step()
print(err.item())
