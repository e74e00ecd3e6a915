# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from ignite.engine import Engine

torch.manual_seed(15)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
CFG = {"channels": [1, 10, 20], "keywords": 7}
clips = [(torch.randn(9, 1, 26, 34), torch.randint(0, CFG["keywords"], (9,))) for _ in range(4)]
# %%
def conv_block(c_in, c_out):
    return nn.Sequential(nn.Conv2d(c_in, c_out, 3, padding=1), nn.BatchNorm2d(c_out), nn.ReLU(), nn.MaxPool2d(2))

def build_spotter(channels, keywords):
    blocks = [conv_block(a, b) for a, b in zip(channels, channels[1:])]
    return nn.Sequential(
        *blocks,
        nn.AdaptiveAvgPool2d(1),
        nn.Dropout(0.1),
        nn.Linear(channels[-1], keywords),
    )

spotter = build_spotter(**CFG).to(device)
opt = torch.optim.Adam(spotter.parameters())
# %%
def train_step(engine, batch):
    mel, word = (t.to(device) for t in batch)
    opt.zero_grad()
    loss = F.cross_entropy(spotter(mel), word)
    loss.backward()
    opt.step()
    return loss.item()

Engine(train_step).run(clips, max_epochs=2)
