# %%
import json
from typing import NamedTuple

import numpy as np
import torch
from sklearn.metrics import r2_score
from torch import Tensor, nn
from torch.utils.data import DataLoader

torch.manual_seed(29)
DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ELEMENTS = ["C", "N", "O", "Cl"]
HIDDEN, ROUNDS, EPOCHS = 20, 2, 7
# %%
# stands in for the download
lab = np.random.default_rng(18)
with open("molecules.jsonl", "w") as sink:
    for serial in range(300):
        skeleton = lab.choice(["C", "N", "O", "Cl"], lab.integers(4, 12), p=[0.55, 0.15, 0.2, 0.1]).tolist()
        joins = [[int(lab.integers(0, a)), a, int(lab.choice([1, 2], p=[0.8, 0.2]))] for a in range(1, len(skeleton))]
        value = sum({"C": -0.5, "N": 0.3, "O": 0.5, "Cl": -1.0}[s] for s in skeleton)
        value += lab.normal(0, 0.1) - 0.3 * sum(j[2] == 2 for j in joins)
        sink.write(json.dumps({"name": f"mol{serial}", "atoms": skeleton, "bonds": joins, "logS": value}) + "\n")
# %%
class Graph(NamedTuple):
    atom: Tensor
    edge_index: Tensor
    bond: Tensor
    owner: Tensor
    y: Tensor

    def to(self, device):
        return Graph(*(t.to(device) for t in self))


def featurize(record: dict) -> Graph:
    bonds = torch.tensor(record["bonds"])
    pairs = bonds[:, :2].t()
    return Graph(
        atom=torch.tensor([ELEMENTS.index(a) for a in record["atoms"]]),
        edge_index=torch.cat([pairs, pairs.flip(0)], dim=1),
        bond=(bonds[:, 2] - 1).repeat(2),
        owner=torch.zeros(len(record["atoms"]), dtype=torch.long),
        y=torch.tensor([record["logS"]]),
    )


with open("molecules.jsonl") as f:
    graphs = [featurize(json.loads(line)) for line in f]
shuffled = [graphs[i] for i in torch.randperm(len(graphs)).tolist()]
train_graphs, test_graphs = shuffled[:240], shuffled[240:]
train_targets = torch.cat([g.y for g in train_graphs])
y_mean, y_std = train_targets.mean().item(), train_targets.std().item()
# %%
def merge(items: list[Graph]) -> Graph:
    edges, offset = [], 0
    for g in items:
        edges.append(g.edge_index + offset)
        offset += len(g.atom)
    return Graph(
        atom=torch.cat([g.atom for g in items]),
        edge_index=torch.cat(edges, dim=1),
        bond=torch.cat([g.bond for g in items]),
        owner=torch.cat([g.owner + i for i, g in enumerate(items)]),
        y=torch.cat([g.y for g in items]),
    )


train_loader = DataLoader(train_graphs, batch_size=30, shuffle=True, collate_fn=merge)
test_loader = DataLoader(test_graphs, batch_size=30, collate_fn=merge)
# %%
class MessagePassing(nn.Module):
    def __init__(self, dim: int):
        super().__init__()
        self.bond_emb = nn.Embedding(2, dim)
        self.message = nn.Sequential(nn.Linear(2 * dim, dim), nn.SiLU())
        self.update = nn.GRUCell(dim, dim)

    def forward(self, h: Tensor, g: Graph) -> Tensor:
        src, dst = g.edge_index
        messages = self.message(torch.cat([h[src], self.bond_emb(g.bond)], dim=-1))
        inbox = torch.zeros_like(h).index_add(0, dst, messages)
        return self.update(inbox, h)


class MPNN(nn.Module):
    def __init__(self, dim: int, rounds: int):
        super().__init__()
        self.atom_emb = nn.Embedding(len(ELEMENTS), dim)
        self.rounds = nn.ModuleList(MessagePassing(dim) for _ in range(rounds))
        self.readout = nn.Sequential(nn.Linear(dim, dim), nn.SiLU(), nn.Linear(dim, 1))

    def forward(self, g: Graph) -> Tensor:
        h = self.atom_emb(g.atom)
        for layer in self.rounds:
            h = layer(h, g)
        pooled = h.new_zeros(len(g.y), h.size(1)).index_add(0, g.owner, h)
        return self.readout(pooled).view(-1)
# %%
model = MPNN(HIDDEN, ROUNDS).to(DEVICE)
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
mse = nn.MSELoss()


def train() -> float:
    model.train()
    total = 0.0
    for g in train_loader:
        g = g.to(DEVICE)
        optimizer.zero_grad()
        loss = mse(model(g), (g.y - y_mean) / y_std)
        loss.backward()
        optimizer.step()
        total += loss.item() * len(g.y)
    return total / len(train_graphs)


for epoch in range(EPOCHS):
    print(f"Epoch {epoch:03d}, Loss: {train():.4f}")
# %%
model.eval()
with torch.no_grad():
    predicted = torch.cat([model(g.to(DEVICE)) * y_std + y_mean for g in test_loader]).cpu().numpy()
measured = torch.cat([g.y for g in test_graphs]).numpy()
print(f"MAE {np.abs(predicted - measured).mean():.3f} log units, R2 {r2_score(measured, predicted):.3f}")
