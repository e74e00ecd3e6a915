# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset
from ignite.engine import Engine

torch.manual_seed(20)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
SIDE = 14
PIXELS = SIDE * SIDE
wafers = torch.rand(60, 3, SIDE, SIDE)
defect = torch.randint(0, 8, (60,))
lots = DataLoader(TensorDataset(wafers, defect), batch_size=12)

# %%
inspector = nn.Sequential(nn.Linear(PIXELS, 44), nn.ReLU(), nn.Linear(44, 8), nn.LogSoftmax(dim=1)).to(device)
opt = torch.optim.Adam(inspector.parameters())

def flatten_maps(maps):
    return maps.view(-1, PIXELS).to(device)

def update(engine, batch):
    maps, kinds = batch
    log_probs = inspector(flatten_maps(maps))
    loss = F.nll_loss(log_probs, kinds.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
    return loss.item()

engine = Engine(update)

# %%
print(engine.run(lots, max_epochs=2).output)
