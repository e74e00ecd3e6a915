# %%
import math
import re

import torch
import torch.nn.functional as F
from ignite.engine import Engine
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
train_list = [f"wav/S{spk:04d}/take{take}.wav" for spk in range(1, 13) for take in "abc"]
# %%
class SpeakerSet(Dataset):
    def __init__(self, paths, n_mels=16, frames=30):
        self.paths = paths
        self.fbanks = torch.randn(len(paths), n_mels, frames)
        self.speakers = sorted({p.split("/")[1] for p in paths})

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, i):
        speaker = int(re.search(r"/S(\d+)/", self.paths[i]).group(1))
        return self.fbanks[i], speaker

train_set = SpeakerSet(train_list)
loader = DataLoader(train_set, batch_size=6, shuffle=True)
# %%
class XVector(nn.Module):
    def __init__(self, n_mels=16, dim=24):
        super().__init__()
        self.tdnn = nn.Sequential(nn.Conv1d(n_mels, 32, 5), nn.ReLU(), nn.Conv1d(32, 32, 3, dilation=2))
        self.segment = nn.Linear(64, dim)

    def forward(self, x):
        h = self.tdnn(x)
        return self.segment(torch.cat([h.mean(-1), h.std(-1)], dim=1))

class NormSoftmax(nn.Module):
    def __init__(self, dim, n_class, scale=16.0):
        super().__init__()
        self.weight = nn.Parameter(torch.randn(n_class, dim) / math.sqrt(dim))
        self.scale = scale

    def forward(self, embedding, label):
        cosine = F.linear(F.normalize(embedding), F.normalize(self.weight))
        return F.cross_entropy(self.scale * cosine, label)

encoder = XVector().to(device)
speaker_loss = NormSoftmax(24, n_class=len(train_set.speakers)).to(device)
optimizer = torch.optim.Adam([*encoder.parameters(), *speaker_loss.parameters()], lr=1e-3)

def update(engine, batch):
    fbank, label = (t.to(device) for t in batch)
    loss = speaker_loss(encoder(fbank), label)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    return loss.item()
# %%
state = Engine(update).run(loader, max_epochs=2)
print(state.output)
