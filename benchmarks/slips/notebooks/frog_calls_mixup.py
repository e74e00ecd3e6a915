# %%
import os

import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from sklearn.metrics import f1_score
from sklearn.model_selection import GroupShuffleSplit
from torch.utils.data import DataLoader, TensorDataset


def seed_everything(seed):
    np.random.seed(seed)
    torch.manual_seed(seed)


seed_everything(77)
device = "cuda" if torch.cuda.is_available() else "cpu"
CLIP_LEN, N_FFT, HOP, EPOCHS = 1024, 64, 48, 8
# %%
pond = np.random.default_rng(7)
os.makedirs("audio", exist_ok=True)
index = []
for i in range(120):
    species, pitch, pulse = [("bullfrog", 300, 6), ("treefrog", 900, 20), ("peeper", 1500, 12)][i % 3]
    secs = np.arange(pond.integers(800, 1300)) / 4000
    call = np.sin(2 * np.pi * pitch * pond.uniform(0.9, 1.1) * secs) * (np.sin(2 * np.pi * pulse * secs) > 0)
    np.save(f"audio/{i}.npy", (6000 * call + pond.normal(0, 2500, len(secs))).astype(np.int16))
    index.append({"path": f"audio/{i}.npy", "species": species, "site": i // 12})
pd.DataFrame(index).to_csv("train_metadata.csv", index=False)
# %%
meta = pd.read_csv("train_metadata.csv")
classes = sorted(meta.species.unique())
y = torch.tensor(meta.species.map(classes.index).to_numpy(), dtype=torch.long)


def read_clip(path):
    wav = np.load(path).astype(np.float32)[:CLIP_LEN] / 32768
    return np.pad(wav, (0, CLIP_LEN - len(wav)))


waves = torch.from_numpy(np.stack([read_clip(p) for p in meta.path]))
# whole recording sites go to one side of the split
trn, val = next(GroupShuffleSplit(1, test_size=0.2, random_state=77).split(meta, groups=meta.site))
trn_loader = DataLoader(TensorDataset(waves[trn], y[trn]), batch_size=24, shuffle=True)
val_loader = DataLoader(TensorDataset(waves[val], y[val]), batch_size=24)
# %%
class FrogNet(nn.Module):
    def __init__(self, n_classes):
        super().__init__()
        self.register_buffer("window", torch.hann_window(N_FFT))
        bins = N_FFT // 2 + 1
        self.cnn = nn.Sequential(nn.BatchNorm1d(bins), nn.Conv1d(bins, 24, 3, padding=1), nn.ReLU(), nn.Dropout(0.1))
        self.attention = nn.Conv1d(24, 1, 1, bias=False)
        self.fc = nn.Linear(24, n_classes)

    def forward(self, wav):
        power = torch.stft(wav, N_FFT, HOP, window=self.window, return_complex=True).abs() ** 2
        frames = self.cnn(torch.log(power + 1e-4))
        return self.fc((frames * self.attention(frames).softmax(-1)).sum(-1))


model = FrogNet(len(classes)).to(device)
loss_fn = nn.CrossEntropyLoss(label_smoothing=0.05)
optimizer = torch.optim.AdamW(model.parameters(), lr=5e-3)
scaler = torch.amp.GradScaler(device, enabled=device == "cuda")
# %%
for epoch in range(EPOCHS):
    model.train()
    seen = []
    for wav, target in trn_loader:
        wav, target = wav.to(device), target.to(device)
        lam = float(np.random.beta(0.4, 0.4))
        other = torch.randperm(len(wav), device=device)
        with torch.autocast(device, enabled=device == "cuda"):
            logits = model(lam * wav + (1 - lam) * wav[other])
            loss = lam * loss_fn(logits, target) + (1 - lam) * loss_fn(logits, target[other])
        optimizer.zero_grad()
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 2.0)
        scaler.step(optimizer)
        scaler.update()
        seen.append(loss.item())
    print(f"ep {epoch} mixup loss {np.mean(seen):.3f}")
# %%
model.eval()
with torch.no_grad():
    oof = np.concatenate([model(wav.to(device)).softmax(1).cpu().numpy() for wav, _ in val_loader])
print("macro F1 on unseen sites:", f1_score(y[val].numpy(), oof.argmax(1), average="macro"))
pd.DataFrame(oof, columns=classes, index=meta.path.iloc[val]).to_csv("oof.csv")
