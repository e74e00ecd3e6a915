# %%
import json

import torch
from torch import nn
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(17)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
SPECIES = ["blackbird", "chaffinch", "robin", "wren", "great tit", "song thrush"]
# %%
# the volunteers' annotation sheet
sheet = """0 3 2 5 1 4 4 0 2 3 1 5 0 2 2 4 3 1 5 0 3 3 1 2 4 5 0 1 2 4 5 3 0 1 4 2 5 3 1 0
2 4 1 0 5 3 2 2 1 4 0 5 3 44 1 2 0 4 5 3 1 1 0 2 4 3 5 5 0 2 1 3 4 0 2 5 1 3 4 0
5 1 3 2 0 4 1 5 2 3 0 4 4 1 2 5 3 0 1 2 4 3 5 0 0 1 3 2 4 5 2 1 0 3 5 4 1 2 3 0
4 2 0 1 5 3 3 0 2 4 1 5 2 0 3 1 4 5 0 2 3 21 5 4 1 0 2 3 5 1 4 0 3 2 1 5 4 0 2 3"""
with open("clips.jsonl", "w") as fh:
    for n, code in enumerate(sheet.split()):
        print(json.dumps({"clip": n, "mfcc": torch.randn(10).tolist(), "species": int(code)}), file=fh)
# %%
class Clips(Dataset):
    def __init__(self, path):
        with open(path) as fh:
            self.records = [json.loads(line) for line in fh]

    def __len__(self):
        return len(self.records)

    def __getitem__(self, k):
        rec = self.records[k]
        return {"clip": rec["clip"], "x": torch.tensor(rec["mfcc"]), "y": rec["species"]}

clips = DataLoader(Clips("clips.jsonl"), batch_size=16)
listener = nn.Sequential(nn.Linear(10, 20), nn.ELU(), nn.Linear(20, len(SPECIES))).to(device)
optimizer = torch.optim.RMSprop(listener.parameters(), lr=1e-3)
xent = nn.CrossEntropyLoss()
# %%
curve = []
for item in clips:
    optimizer.zero_grad()
    loss = xent(listener(item["x"].to(device)), item["y"].to(device))
    loss.backward()
    optimizer.step()
    curve.append(loss.item())
curve
