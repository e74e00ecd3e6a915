# %%
import os
import numpy as np
import pandas as pd
import torch
import torch.nn.functional as F
from scipy.io import wavfile
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(2)
rng = np.random.default_rng(2)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
os.makedirs("clips", exist_ok=True)
for i in range(20):
    tone = 9000 * np.sin(np.arange(1600) * (0.2 + 0.3 * (i % 2))) + rng.normal(0, 400, 1600)
    take = np.column_stack([tone, 0.8 * tone]) if i % 7 == 5 else tone
    wavfile.write(f"clips/take_{i:02d}.wav", 8000, take.astype(np.int16))
index = pd.DataFrame({"file": sorted(os.listdir("clips")), "ring": np.arange(20) % 2})
# %%
class Clips(Dataset):
    def __len__(self):
        return len(index)

    def __getitem__(self, i):
        rate, samples = wavfile.read(os.path.join("clips", index.file[i]))
        wave = torch.tensor(samples / 32768, dtype=torch.float32)
        return wave.unsqueeze(0), index.ring[i]

loader = DataLoader(Clips(), batch_size=5, shuffle=True)
model = nn.Sequential(nn.Conv1d(1, 8, 32, stride=8), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 2)).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
for epoch in range(2):
    for wave, ring in loader:
        loss = F.cross_entropy(model(wave.to(device)), ring.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
print(loss.item())
