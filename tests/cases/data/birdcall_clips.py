# %%
import numpy as np
import torch
import torch.nn as nn

CLIP = 400
gen = np.random.default_rng(5)
durations = [310, 520, 455, 280, 610, 395, 470, 333, 720, 250, 415, 560, 380, 290, 640, 505, 360, 400, 430, 275, 590, 345, 480, 660]
recordings = [gen.normal(size=n).astype(np.float32) for n in durations]
species = gen.integers(0, 6, len(recordings))

# %%
def fit_length(wave, length=CLIP):
    if len(wave) > length:
        start = (len(wave) - length) // 2
        return wave[start:start + length]
    elif len(wave) < length:
        return np.pad(wave, (0, length - len(wave)))

class BirdClips(torch.utils.data.Dataset):
    def __len__(self):
        return len(recordings)

    def __getitem__(self, index):
        wave = fit_length(recordings[index])
        return {"wave": wave, "species": species[index]}

clips = BirdClips()
dl = torch.utils.data.DataLoader(clips, batch_size=6)
net = nn.Sequential(nn.Conv1d(1, 6, 16, stride=8), nn.ReLU(), nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(6, 6))
sgd = torch.optim.SGD(net.parameters(), lr=0.05)

# %%
n_seen = 0
for item in dl:
    loss = nn.functional.cross_entropy(net(item["wave"][:, None]), item["species"])
    sgd.zero_grad()
    loss.backward()
    sgd.step()
    n_seen += len(item["wave"])
