# %%
# writes the data files
import json
from pathlib import Path
import numpy as np
rng = np.random.default_rng(27)
rows = [{"id": f"B{n:02}", "capacity": np.linspace(1, 0.8, 0 if n == 5 else rng.integers(8, 20)).tolist(), "life": rng.uniform(0.5, 2)} for n in range(14)]
Path("cells.json").write_text(json.dumps(rows))

# %%
import json
from pathlib import Path
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(25)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
cells = json.loads(Path("cells.json").read_text())
curves = [torch.tensor(c["capacity"]).view(-1, 1) for c in cells]
lengths = torch.tensor([len(c) for c in curves])
padded = nn.utils.rnn.pad_sequence(curves, batch_first=True).to(device)
life = torch.tensor([c["life"] for c in cells], device=device)

# %%
gru = nn.GRU(1, 12, batch_first=True).to(device)
head = nn.Linear(12, 1).to(device)
opt = torch.optim.Adam([*gru.parameters(), *head.parameters()], lr=0.01)

# %%
for step in range(10):
    packed = nn.utils.rnn.pack_padded_sequence(padded, lengths, batch_first=True, enforce_sorted=False)
    _, hidden = gru(packed)
    loss = F.mse_loss(head(hidden[-1]).squeeze(1), life)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
