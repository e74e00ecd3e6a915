# %%
import json

import numpy as np
import torch
from sklearn.metrics import roc_auc_score
from torch import nn
from torch.nn.utils import rnn
from torch.utils.data import DataLoader, Dataset, random_split

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
N_SKILLS = 5
HIDDEN = 20
# %%
school = np.random.default_rng(30)
with open("attempts.jsonl", "w") as sink:
    for pupil in range(150):
        mastery = school.normal(0, 1.2) + np.linspace(-1.8, 0.8, 5)
        skills, outcomes = school.integers(0, 5, school.integers(8, 19)).tolist(), []
        for s in skills:
            outcomes.append(int(school.random() < 1 / (1 + np.exp(-mastery[s]))))
            mastery[s] += 0.3
        print(json.dumps({"pupil": pupil, "skills": skills, "correct": outcomes}), file=sink)
# %%
class Histories(Dataset):
    """One pupil an item: attempts up to t, and the skill and outcome at t + 1."""

    def __init__(self, path):
        with open(path) as source:
            self.rows = list(map(json.loads, source))

    def __len__(self):
        return len(self.rows)

    def __getitem__(self, i):
        skill = torch.tensor(self.rows[i]["skills"])
        right = torch.tensor(self.rows[i]["correct"])
        return (1 + 2 * skill + right)[:-1], skill[1:], right[1:].float()


def pad_batch(items):
    past, asked, answer = (rnn.pad_sequence(list(col), batch_first=True) for col in zip(*items))
    return {"past": past, "asked": asked, "answer": answer}, torch.tensor([len(it[0]) for it in items])


fit_set, held_set = random_split(Histories("attempts.jsonl"), [120, 30], generator=torch.Generator().manual_seed(3))
fit_batches = DataLoader(fit_set, 30, shuffle=True, collate_fn=pad_batch)
held_batches = DataLoader(held_set, 30, collate_fn=pad_batch)
# %%
class DKT(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(2 * N_SKILLS + 1, 12, padding_idx=0)
        self.gru = nn.GRU(12, HIDDEN, batch_first=True)
        self.readout = nn.Linear(HIDDEN, N_SKILLS)

    def forward(self, past, asked, lengths):
        packed = rnn.pack_padded_sequence(self.embed(past), lengths, batch_first=True, enforce_sorted=False)
        states, _ = rnn.pad_packed_sequence(self.gru(packed)[0], batch_first=True)
        return self.readout(states).gather(2, asked.unsqueeze(2)).squeeze(2)


def scored_steps(net, batch, lengths):
    batch = {k: v.to(device) for k, v in batch.items()}  # lengths stay on the CPU for packing
    keep = batch["past"] > 0
    return net(batch["past"], batch["asked"], lengths)[keep], batch["answer"][keep]


tracer = DKT().to(device)
adam = torch.optim.Adam(tracer.parameters(), lr=0.015)
# %%
tracer.train()
for epoch in range(6):
    nll, steps = 0.0, 0
    for batch, lengths in fit_batches:
        logit, answer = scored_steps(tracer, batch, lengths)
        loss = nn.functional.binary_cross_entropy_with_logits(logit, answer)
        adam.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(tracer.parameters(), max_norm=1.0)
        adam.step()
        nll += loss.item() * answer.numel()
        steps += answer.numel()
    print(f"{epoch}\t{nll / steps:.4f}")
# %%
tracer.eval()
with torch.no_grad():
    pairs = [scored_steps(tracer, batch, lengths) for batch, lengths in held_batches]
chance = torch.cat([p[0] for p in pairs]).sigmoid().cpu().numpy()
truth = torch.cat([p[1] for p in pairs]).cpu().numpy()
print(f"next-answer AUC {roc_auc_score(truth, chance):.3f}, Brier {np.mean((chance - truth) ** 2):.3f}")
