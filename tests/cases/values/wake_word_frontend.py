# %%
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(16)
device = "cuda" if torch.cuda.is_available() else "cpu"

@dataclass
class AudioConfig:
    clip_samples: int = 800
    n_fft: int = 64
    hop_length: int = 32

audio_cfg = AudioConfig()
lengths = [900, 840, 1000, 810, 950, 880, 520, 860, 800, 610, 990, 830]
recordings = [(0.1 * torch.randn(n) + (i % 2) * torch.sin(0.3 * torch.arange(n)), i % 2) for i, n in enumerate(lengths)]
# %%
def fix_length(wave, n):
    return F.pad(wave[:n], (0, max(0, n - len(wave))))

def log_spectrogram(wave, cfg):
    stft = torch.stft(wave, cfg.n_fft, cfg.hop_length, window=torch.hann_window(cfg.n_fft), return_complex=True)
    power = stft.abs().pow(2)
    return torch.log(power).T

def cmvn(feats):
    return (feats - feats.mean(0)) / (feats.std(0) + 1e-5)

class WakeWordSet(Dataset):
    def __init__(self, recordings, cfg):
        self.recordings, self.cfg = recordings, cfg

    def __len__(self):
        return len(self.recordings)

    def __getitem__(self, i):
        wave, is_keyword = self.recordings[i]
        feats = cmvn(log_spectrogram(fix_length(wave, self.cfg.clip_samples), self.cfg))
        return feats, torch.tensor(float(is_keyword))

train_set = WakeWordSet(recordings, audio_cfg)
# %%
class Detector(nn.Module):
    def __init__(self, n_bins, hidden=16):
        super().__init__()
        self.gru = nn.GRU(n_bins, hidden, batch_first=True)
        self.classifier = nn.Sequential(nn.Linear(hidden, 1), nn.Sigmoid())

    def forward(self, feats):
        return self.classifier(self.gru(feats)[0].mean(1)).squeeze(1)

model = Detector(audio_cfg.n_fft // 2 + 1).to(device)
criterion = nn.BCELoss()
optimizer = torch.optim.Adam(model.parameters(), lr=2e-3)
# %%
for epoch in range(2):
    for feats, target in DataLoader(train_set, batch_size=3):
        loss = criterion(model(feats.to(device)), target.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, loss.item())
