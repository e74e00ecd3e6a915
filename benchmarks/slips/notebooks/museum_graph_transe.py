# %%
# TransE link prediction on a museum catalogue, with filtered ranking
import csv
import random
from collections import defaultdict

import torch
from torch import nn
from torch.nn import functional as F

random.seed(6)
torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
DIM, MARGIN, EPOCHS, BATCH = 16, 1.0, 25, 96
# %%
dice = random.Random(60)
with open("catalogue.csv", "w", newline="") as fh:
    out = csv.writer(fh)
    out.writerow(["head", "relation", "tail"])
    for work in range(90):
        artist = dice.randrange(12)
        out.writerow([f"work{work}", "made_by", f"artist{artist}"])
        out.writerow([f"work{work}", "style", f"style{artist % 4}"])
        out.writerow([f"work{work}", "made_in", f"city{artist // 2}"])
        out.writerow([f"work{work}", "shown_in", f"room{artist // 3}"])
# %%
with open("catalogue.csv", newline="") as fh:
    facts = [(r["head"], r["relation"], r["tail"]) for r in csv.DictReader(fh)]
ent2id = {e: i for i, e in enumerate(sorted({f[0] for f in facts} | {f[2] for f in facts}))}
rel2id = {r: i for i, r in enumerate(sorted({f[1] for f in facts}))}

by_head, known_tails = defaultdict(list), defaultdict(set)
for h, r, t in facts:
    by_head[h].append((ent2id[h], rel2id[r], ent2id[t]))
    known_tails[ent2id[h], rel2id[r]].add(ent2id[t])

# at most one fact of a work is held out, so each work still gets an embedding
train_rows, test_rows = [], []
for rows in by_head.values():
    random.shuffle(rows)
    if random.random() < 0.5:
        test_rows.append(rows.pop())
    train_rows.extend(rows)
train_triples = torch.tensor(train_rows, device=device)
test_triples = torch.tensor(test_rows, device=device)
# %%
class TransE(nn.Module):
    def __init__(self, n_ent, n_rel, dim):
        super().__init__()
        self.ent = nn.Embedding(n_ent, dim)
        self.rel = nn.Embedding(n_rel, dim)
        for table in (self.ent, self.rel):
            nn.init.uniform_(table.weight, -0.3, 0.3)

    def forward(self, h, r, t):
        head, tail = F.normalize(self.ent(h), dim=-1), F.normalize(self.ent(t), dim=-1)
        return torch.linalg.vector_norm(head + self.rel(r) - tail, dim=-1)


kge = TransE(len(ent2id), len(rel2id), DIM).to(device)
ranking_loss = nn.MarginRankingLoss(MARGIN)
opt = torch.optim.Adagrad(kge.parameters(), lr=0.15)
# %%
for epoch in range(EPOCHS):
    epoch_loss = 0.0
    for chunk in train_triples[torch.randperm(len(train_triples), device=device)].split(BATCH):
        h, r, t = chunk.unbind(1)
        wrong = (t + torch.randint_like(t, 1, len(ent2id))) % len(ent2id)
        d_true, d_wrong = kge(h, r, t), kge(h, r, wrong)
        loss = ranking_loss(d_wrong, d_true, torch.ones_like(d_true))
        opt.zero_grad()
        loss.backward()
        opt.step()
        epoch_loss += loss.item() * len(chunk)
    if epoch % 6 == 0:
        print(epoch, round(epoch_loss / len(train_triples), 4))
# %%
kge.eval()
with torch.no_grad():
    everyone = torch.arange(len(ent2id), device=device)
    dist = kge(test_triples[:, :1], test_triples[:, 1:2], everyone[None]).cpu()
ranks = []
for row, (hi, ri, ti) in zip(dist, test_rows):
    closer = (row < row[ti]).nonzero().flatten().tolist()
    ranks.append(1 + len(set(closer) - known_tails[hi, ri]))
print("MRR", round(sum(1 / k for k in ranks) / len(ranks), 3))
print("Hits@3", round(sum(k <= 3 for k in ranks) / len(ranks), 3))
