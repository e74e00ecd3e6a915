# %%
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(12)
device = "cuda" if torch.cuda.is_available() else "cpu"

@dataclass
class Graph:
    x: torch.Tensor
    edge_index: torch.Tensor
    y: torch.Tensor

    def to(self, device):
        return Graph(self.x.to(device), self.edge_index.to(device), self.y.to(device))

citations = Graph(torch.randn(90, 10), torch.randint(90, (2, 600)), torch.randint(4, (90,)))
# %%
def induced_subgraph(graph, nodes):
    inside = torch.zeros(len(graph.x), dtype=torch.bool)
    inside[nodes] = True
    keep = inside[graph.edge_index[0]] & inside[graph.edge_index[1]]
    edges = graph.edge_index[:, keep]
    return Graph(graph.x[nodes], edges, graph.y[nodes])

def partition(graph, num_parts):
    return [induced_subgraph(graph, nodes) for nodes in torch.arange(len(graph.x)).chunk(num_parts)]

clusters = partition(citations, num_parts=3)
# %%
class SAGEConv(nn.Module):
    def __init__(self, n_in, n_out):
        super().__init__()
        self.root, self.neigh = nn.Linear(n_in, n_out), nn.Linear(n_in, n_out, bias=False)

    def forward(self, x, edge_index):
        src, dst = edge_index
        total = torch.zeros_like(x).index_add(0, dst, x.index_select(0, src))
        degree = x.new_zeros(len(x)).index_add(0, dst, x.new_ones(len(dst))).clamp(min=1)
        return self.root(x) + self.neigh(total / degree[:, None])

class SAGE(nn.Module):
    def __init__(self, n_in, hidden, n_classes):
        super().__init__()
        self.conv1, self.conv2 = SAGEConv(n_in, hidden), SAGEConv(hidden, n_classes)

    def forward(self, data):
        return self.conv2(self.conv1(data.x, data.edge_index).relu(), data.edge_index)

model = SAGE(10, 16, 4).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
for epoch in range(2):
    for cluster in clusters:
        data = cluster.to(device)
        loss = F.cross_entropy(model(data), data.y)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
