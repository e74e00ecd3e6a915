# %%
import tempfile
from pathlib import Path
import numpy as np, pandas as pd, torch
from PIL import Image
from torch import nn
from torch.utils.data import Dataset, DataLoader

# stand-in for the competition's train folder
ROOT = Path(tempfile.mkdtemp())
rs = np.random.RandomState(1)
rows = []
for n, mode in enumerate(["RGB"] * 13 + ["L"] + ["RGB"] * 10):
    Image.fromarray(rs.randint(0, 255, (30 + n, 40, 3), dtype="uint8")).convert(mode).save(ROOT / f"w{n:03d}.jpg")
    rows.append({"Image": f"w{n:03d}.jpg", "Id": n % 3})
train_df = pd.DataFrame(rows)

# %%
def to_tensor(img):
    arr = np.atleast_3d(np.asarray(img, dtype=np.float32) / 255)
    return torch.from_numpy(arr).permute(2, 0, 1)

class WhaleDS(Dataset):
    def __init__(self, df, size=24):
        self.df, self.size = df, size
    def __len__(self):
        return len(self.df)
    def __getitem__(self, i):
        row = self.df.iloc[i]
        img = Image.open(ROOT / row.Image).resize((self.size, self.size))
        return {"image": to_tensor(img), "target": int(row.Id)}

train_ds = WhaleDS(train_df)
loader = DataLoader(train_ds, batch_size=8)

# %%
model = nn.Sequential(nn.Conv2d(3, 8, 3), nn.SiLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten(), nn.Linear(8, 3))
optim = torch.optim.Adam(model.parameters())
seen = 0
for batch in loader:
    loss = nn.functional.cross_entropy(model(batch["image"]), batch["target"])
    optim.zero_grad(); loss.backward(); optim.step()
    seen += len(batch["target"])
