# %%
import zlib
import pandas as pd
import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

places = ["harbour", "school", "bridge", "market", "station"]
df = pd.DataFrame(
    [(f"{what} near the {where}", int(what in ("fire", "flood", "storm"))) for where in places
     for what in ("fire", "picnic", "flood", "concert", "storm", "parade")], columns=["text", "target"])
df["kfold"] = df.index % 5

# %%
class TweetDataset(Dataset):
    def __init__(self, frame):
        self.texts = frame["text"]
        self.targets = frame["target"].values

    def __len__(self):
        return len(self.targets)

    def __getitem__(self, idx):
        words = self.texts[idx].split()
        ids = [zlib.crc32(w.encode()) % 997 for w in words]
        return torch.tensor(ids), torch.tensor(self.targets[idx])

def prepare_loader(fold):
    df_train = df[df.kfold != fold]
    return DataLoader(TweetDataset(df_train), batch_size=8, num_workers=2)

# %%
train_loader = prepare_loader(fold=0)
clf = nn.Sequential(nn.EmbeddingBag(997, 8), nn.Linear(8, 2))
opt = torch.optim.Adam(clf.parameters(), lr=0.02)
for ids, target in train_loader:
    opt.zero_grad()
    nn.functional.cross_entropy(clf(ids), target).backward()
    opt.step()
