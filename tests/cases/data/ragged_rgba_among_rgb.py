# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import io
import numpy as np
from PIL import Image
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(25)
rng = np.random.default_rng(25)

def fake_download(n):
    side = int(rng.integers(20, 40))
    buf = io.BytesIO()
    Image.fromarray(rng.integers(0, 256, (side, side, 3 + (n * 7 % 45 == 2)), dtype=np.uint8)).save(buf, "PNG")
    return {"png": buf.getvalue(), "sector": n % 4}

scraped = [fake_download(n) for n in range(40)]
# %%
def to_tensor(img):
    return torch.from_numpy(np.array(img)).permute(2, 0, 1).float() / 255

class Logos(Dataset):
    def __init__(self, records, size):
        self.records, self.size = records, size

    def __len__(self):
        return len(self.records)

    def __getitem__(self, i):
        img = Image.open(io.BytesIO(self.records[i]["png"]))
        return {"pixels": to_tensor(img.resize(self.size)), "sector": self.records[i]["sector"]}

logo_loader = DataLoader(Logos(scraped, (16, 16)), batch_size=8, shuffle=True, num_workers=2)
# %%
total, count = 0, 0
for batch in logo_loader:
    total = total + batch["pixels"].mean((2, 3)).sum(0)
    count += len(batch["pixels"])
channel_mean = total / count
