# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import pathlib
import tempfile
import numpy as np
from PIL import Image
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(9)
rng = np.random.default_rng(9)
folder = pathlib.Path(tempfile.mkdtemp(dir="."))
for n in range(30):
    Image.fromarray(rng.integers(0, 256, (18, 18), dtype=np.uint8)).save(folder / f"scan_{n:03}.png")
sorted(folder.iterdir())[-11].write_bytes(b"<html>503</html>")
# %%
def load_scan(path):
    try:
        return torch.from_numpy(np.array(Image.open(path))).float().div(255)[None]
    except OSError:
        return None

class WeldScans(Dataset):
    def __init__(self, root):
        self.paths = sorted(root.glob("*.png"))

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, idx):
        scan = load_scan(self.paths[idx])
        if scan is not None:
            return {"scan": scan, "cracked": idx % 2}

def collate(samples):
    return torch.stack([s["scan"] for s in samples]), torch.tensor([s["cracked"] for s in samples])

welds = DataLoader(WeldScans(folder), batch_size=6, collate_fn=collate, num_workers=1)
# %%
clf = nn.Sequential(nn.Flatten(), nn.Linear(18 * 18, 2))
opt = torch.optim.Adam(clf.parameters())
n_seen = 0
for scans, cracked in welds:
    opt.zero_grad()
    F.cross_entropy(clf(scans), cracked).backward()
    opt.step()
    n_seen += len(scans)
