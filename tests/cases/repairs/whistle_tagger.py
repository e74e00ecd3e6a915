# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
SR, N_FFT = 4000, 128
time = torch.arange(2000) / SR
labels = torch.arange(48) % 3
clips = torch.sin(2 * torch.pi * (300 + 400 * labels[:, None]) * time + 6 * torch.rand(48, 1))
clips += 0.1 * torch.randn_like(clips)
loader = DataLoader(TensorDataset(clips, labels), batch_size=16, shuffle=True)
# %%
def log_spectrogram(wave):
    window = torch.hann_window(N_FFT, device=wave.device)
    spec = torch.stft(wave, N_FFT, hop_length=64, window=window, return_complex=True)
    return torch.log1p(spec)

model = nn.Sequential(
    nn.Conv1d(N_FFT // 2 + 1, 16, 3), nn.ReLU(),
    nn.AdaptiveAvgPool1d(1), nn.Flatten(), nn.Linear(16, 3),
).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=0.01)
# %%
for epoch in range(4):
    for wave, y in loader:
        features = log_spectrogram(wave.to(device))
        loss = F.cross_entropy(model(features), y.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(epoch, round(loss.item(), 3))
