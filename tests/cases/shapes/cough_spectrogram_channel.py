# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
class Coughs(Dataset):
    def __init__(self, n):
        self.audio = torch.randn(n, 1200)
        self.labels = torch.randint(2, (n,))

    def __len__(self):
        return len(self.labels)

    def __getitem__(self, i):
        stft = torch.stft(self.audio[i], n_fft=64, hop_length=32, window=torch.hann_window(64), return_complex=True)
        spec = stft.abs().log1p()
        return spec, self.labels[i]

loader = DataLoader(Coughs(60), batch_size=12, shuffle=True)
# %%
model = nn.Sequential(
    nn.Conv2d(1, 8, 3), nn.ReLU(), nn.MaxPool2d(2),
    nn.Conv2d(8, 16, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1),
    nn.Flatten(), nn.Linear(16, 2),
).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
for spec, label in loader:
    logits = model(spec.to(device))
    loss = F.cross_entropy(logits, label.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
