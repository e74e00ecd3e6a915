# %%
# writes the data files
import wave
import os
import numpy as np

rng = np.random.default_rng(3)
os.makedirs("coughs", exist_ok=True)
for k in range(14):
    with wave.open(f"coughs/{'wet' if k % 2 else 'dry'}_{k:02d}.wav", "wb") as out:
        ch = 2 if k == 9 else 1
        out.setparams((ch, 2, 8000, 0, "NONE", ""))
        sound = (8000 * np.sin(np.arange(1600) * 0.05 * (k + 1))).astype("<i2")
        out.writeframes(sound.repeat(ch).tobytes())

# %%
import glob
import torch
import torch.nn as nn
import torch.nn.functional as F
from scipy.io import wavfile

torch.manual_seed(16)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
def read_clip(path):
    rate, samples = wavfile.read(path)
    return torch.tensor(samples, dtype=torch.float32) / 32768

paths = sorted(glob.glob("coughs/*.wav"))
clips = [read_clip(p) for p in paths]
is_wet = torch.tensor([float("wet_" in p) for p in paths], device=device)

# %%
net = nn.Sequential(nn.Conv1d(1, 8, 64, stride=16), nn.ReLU(), nn.AdaptiveMaxPool1d(1), nn.Flatten(), nn.Linear(8, 1)).to(device)
audio = torch.stack(clips).unsqueeze(1).to(device)
loss = F.binary_cross_entropy_with_logits(net(audio)[:, 0], is_wet)
loss.backward()
