# %%
import os
from argparse import Namespace

import numpy as np
import torch
from torch import nn
from torch.nn.utils import rnn
from torch.utils.data import DataLoader, Dataset

opt = Namespace(n_mels=13, hidden=28, batch_size=16, epochs=8, lr=0.02, feat_dir="fbank")
opt.device = "cuda" if torch.cuda.is_available() else "cpu"
torch.manual_seed(63)
# %%
# stands in for the download
voice = np.random.default_rng(63)
os.makedirs("fbank", exist_ok=True)
inventory = ["AA", "IY", "UW", "S", "T", "M", "R"]
formants = voice.normal(0, 4, (7, 13)) - 20
with open("transcripts.txt", "w") as listing:
    for utt in range(140):
        spoken = voice.permutation(7)[:voice.integers(3, 7)]
        frames = np.repeat(formants[spoken], voice.integers(4, 7, len(spoken)), axis=0)
        np.save(f"fbank/utt{utt:03d}.npy", (frames + voice.normal(0, 1.5, frames.shape)).astype(np.float32))
        listing.write(f"utt{utt:03d} " + " ".join(inventory[s] for s in spoken) + "\n")
# %%
transcripts = {}
with open("transcripts.txt") as f:
    for line in f:
        key, *phones = line.split()
        transcripts[key] = phones
PHONES = sorted({p for phones in transcripts.values() for p in phones})
BLANK = len(PHONES)  # the blank comes last

keys = sorted(transcripts)
train_keys, dev_keys = keys[:112], keys[112:]
features = {key: np.load(os.path.join(opt.feat_dir, key + ".npy")) for key in keys}
stacked = np.concatenate([features[key] for key in train_keys], axis=0)
cmvn_mean, cmvn_std = stacked.mean(axis=0), stacked.std(axis=0)
# %%
class Utterances(Dataset):
    def __init__(self, keys):
        self.keys = keys

    def __len__(self):
        return len(self.keys)

    def __getitem__(self, i):
        key = self.keys[i]
        feats = (features[key] - cmvn_mean) / cmvn_std
        return torch.from_numpy(feats), torch.tensor([PHONES.index(p) for p in transcripts[key]])

    @staticmethod
    def collate(batch):
        batch = sorted(batch, key=lambda item: len(item[0]), reverse=True)
        xs, ys = zip(*batch)
        x_lens, y_lens = torch.tensor([len(x) for x in xs]), torch.tensor([len(y) for y in ys])
        return rnn.pad_sequence(xs, batch_first=True), rnn.pad_sequence(ys, batch_first=True), x_lens, y_lens


train_loader = DataLoader(Utterances(train_keys), opt.batch_size, shuffle=True, collate_fn=Utterances.collate)
dev_loader = DataLoader(Utterances(dev_keys), opt.batch_size, shuffle=False, collate_fn=Utterances.collate)
# %%
class AcousticModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.subsample = nn.Conv1d(opt.n_mels, opt.hidden, kernel_size=3, stride=2, padding=1)
        self.lstm = nn.LSTM(opt.hidden, opt.hidden, batch_first=True, bidirectional=True)
        self.output = nn.Sequential(nn.Dropout(0.1), nn.Linear(opt.hidden * 2, len(PHONES) + 1), nn.LogSoftmax(dim=-1))

    def forward(self, x, lens):
        x = torch.relu(self.subsample(x.transpose(1, 2))).transpose(1, 2)
        lens = (lens + 1) // 2
        x, _ = self.lstm(rnn.pack_padded_sequence(x, lens, batch_first=True))
        x, lens = rnn.pad_packed_sequence(x, batch_first=True)
        return self.output(x), lens
# %%
def collapse(path):
    return [p for i, p in enumerate(path) if p != BLANK and (i == 0 or p != path[i - 1])]


def edit_distance(a, b):
    row = list(range(len(b) + 1))
    for i, left in enumerate(a, 1):
        previous, row = row, [i]
        for j, right in enumerate(b, 1):
            row.append(min(previous[j] + 1, row[j - 1] + 1, previous[j - 1] + (left != right)))
    return row[-1]


def phone_error_rate(model, loader):
    model.eval()
    errors = total = 0
    with torch.inference_mode():
        for x, y, x_lens, y_lens in loader:
            log_probs, out_lens = model(x.to(opt.device), x_lens)
            for path, n, ref, m in zip(log_probs.argmax(-1).cpu(), out_lens, y, y_lens):
                errors += edit_distance(collapse(path[:n].tolist()), ref[:m].tolist())
                total += int(m)
    return errors / total
# %%
model = AcousticModel().to(opt.device)
criterion = nn.CTCLoss(blank=BLANK)
optimizer = torch.optim.AdamW(model.parameters(), lr=opt.lr)
scheduler = torch.optim.lr_scheduler.MultiStepLR(optimizer, milestones=[6], gamma=0.3)

for epoch in range(opt.epochs):
    model.train()
    train_loss = 0.0
    for x, y, x_lens, y_lens in train_loader:
        optimizer.zero_grad()
        log_probs, out_lens = model(x.to(opt.device), x_lens)
        loss = criterion(log_probs.transpose(0, 1), y.to(opt.device), out_lens, y_lens)
        loss.backward()
        nn.utils.clip_grad_norm_(model.parameters(), max_norm=2.0)
        optimizer.step()
        train_loss += loss.item()
    scheduler.step()
    print(f"epoch {epoch}\tloss {train_loss / len(train_loader):.3f}\tPER {phone_error_rate(model, dev_loader):.1%}")
