# %%
from functools import partial

import torch
from ignite.engine import create_supervised_trainer
from torch import nn
from torch.nn import functional as F

torch.manual_seed(12)
device = "cuda" if torch.cuda.is_available() else "cpu"

STAGES = ("wake", "N1", "N2", "N3", "REM")
NOT_SCORED = 9
# %%
def fake_night(n_epochs):
    stages = torch.randint(len(STAGES), (n_epochs,))
    return torch.randn(6, n_epochs) + stages, stages

nights = [fake_night(n) for n in (30, 22, 27, 18, 25, 31, 20, 29)]

def stack_nights(items, fill):
    t = max(len(y) for _, y in items)
    signals = torch.stack([F.pad(x, (0, t - x.shape[1])) for x, _ in items])
    hypnograms = torch.stack([F.pad(y, (0, t - len(y)), value=fill) for _, y in items])
    return signals, hypnograms

batches = torch.utils.data.DataLoader(nights, batch_size=4, collate_fn=partial(stack_nights, fill=NOT_SCORED))
# %%
scorer = nn.Sequential(nn.Conv1d(6, 12, 3, padding=1), nn.Tanh(), nn.Conv1d(12, len(STAGES), 1), nn.LogSoftmax(dim=1)).to(device)
optimizer = torch.optim.Adam(scorer.parameters(), lr=0.01)
nll = nn.NLLLoss()
engine = create_supervised_trainer(scorer, optimizer, nll, device=device)
# %%
state = engine.run(batches, max_epochs=3)
print("last loss", state.output)
