# %%
import os

import numpy as np
import pandas as pd
import torch
from PIL import Image
from sklearn.metrics import fbeta_score
from sklearn.model_selection import train_test_split
from sklearn.preprocessing import MultiLabelBinarizer
from torch import nn
from torch.utils import data

np.random.seed(8)
torch.manual_seed(8)
on_gpu = torch.cuda.is_available()
device = torch.device("cuda" if on_gpu else "cpu")
IMG_DIR = "chips"
n_epochs = 6
# %%
# stands in for the download
sat = np.random.default_rng(14)
os.makedirs("chips", exist_ok=True)
listing = []
for j in range(200):
    chip = sat.normal((40, 110, 50), 12, (16, 16, 3))
    found = []
    for what, colour in [("cloud", (235, 235, 235)), ("water", (20, 50, 190)), ("mine", (190, 110, 40))]:
        if sat.random() < 0.4:
            top, left = sat.integers(0, 11, 2)
            chip[top:top + 5, left:left + 5] = sat.normal(colour, 10, (5, 5, 3))
            found.append(what)
    Image.fromarray(chip.clip(0, 255).astype("uint8")).save(f"chips/chip_{j}.png")
    listing.append((f"chip_{j}", " ".join(found or ["untouched"])))
pd.DataFrame(listing, columns=["image_name", "tags"]).to_csv("chip_tags.csv", index=False)
# %%
meta = pd.read_csv("chip_tags.csv")
mlb = MultiLabelBinarizer()
targets = mlb.fit_transform(meta["tags"].str.split()).astype(np.float32)
names_tr, names_va, y_tr, y_va = train_test_split(meta["image_name"].tolist(), targets, test_size=0.2, random_state=8)
print(dict(zip(mlb.classes_, targets.sum(axis=0).tolist())))
# %%
def random_dihedral(img):
    img = np.rot90(img, k=np.random.randint(4))
    if np.random.rand() < 0.5:
        img = img[:, ::-1]
    return np.ascontiguousarray(img)


class Chips(data.Dataset):
    def __init__(self, names, labels, transform=None):
        self.names, self.labels, self.transform = names, labels, transform

    def __len__(self):
        return len(self.names)

    def __getitem__(self, i):
        img = np.asarray(Image.open(os.path.join(IMG_DIR, self.names[i] + ".png")).convert("RGB"))
        if self.transform is not None:
            img = self.transform(img)
        img = img.transpose(2, 0, 1).astype(np.float32) / 127.5 - 1.0
        return torch.from_numpy(img), torch.from_numpy(self.labels[i])


loaders = {
    "train": data.DataLoader(Chips(names_tr, y_tr, random_dihedral), batch_size=20, shuffle=True, pin_memory=on_gpu),
    "valid": data.DataLoader(Chips(names_va, y_va), batch_size=40, shuffle=False, pin_memory=on_gpu),
}
# %%
class BasicBlock(nn.Module):
    def __init__(self, c_in, c_out, stride):
        super().__init__()
        self.body = nn.Sequential(
            nn.Conv2d(c_in, c_out, 3, stride, 1, bias=False), nn.BatchNorm2d(c_out), nn.ReLU(),
            nn.Conv2d(c_out, c_out, 3, 1, 1, bias=False), nn.BatchNorm2d(c_out),
        )
        self.shortcut = nn.Conv2d(c_in, c_out, 1, stride, bias=False)

    def forward(self, x):
        return torch.relu(self.body(x) + self.shortcut(x))


model = nn.Sequential(
    BasicBlock(3, 8, 2),
    BasicBlock(8, 16, 2),
    nn.AdaptiveMaxPool2d(1),
    nn.Flatten(),
    nn.Linear(16, len(mlb.classes_)),
).to(device)
criterion = nn.BCEWithLogitsLoss()
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)
exp_lr = torch.optim.lr_scheduler.ExponentialLR(optimizer, gamma=0.9)
# %%
for epoch in range(n_epochs):
    report = {}
    for phase in ["train", "valid"]:
        if phase == "train":
            model.train()
        else:
            model.eval()
        running_loss = 0.0
        for inputs, labels in loaders[phase]:
            inputs = inputs.to(device, non_blocking=True)
            labels = labels.to(device, non_blocking=True)
            optimizer.zero_grad()
            with torch.set_grad_enabled(phase == "train"):
                outputs = model(inputs)
                loss = criterion(outputs, labels)
                if phase == "train":
                    loss.backward()
                    optimizer.step()
            running_loss += loss.item() * inputs.size(0)
        report[phase] = round(running_loss / len(loaders[phase].dataset), 4)
    exp_lr.step()
    print(epoch, report)
# %%
model.eval()
chunks = []
with torch.no_grad():
    for inputs, _ in loaders["valid"]:
        inputs = inputs.to(device)
        tta = (model(inputs).sigmoid() + model(inputs.flip(-1)).sigmoid()) / 2
        chunks.append(tta.cpu())
probs = torch.cat(chunks).numpy()

f2 = {t: fbeta_score(y_va, probs > t, beta=2, average="samples", zero_division=0) for t in (0.2, 0.3, 0.4, 0.5)}
cutoff = max(f2, key=f2.get)
print(f"best threshold {cutoff}: F2 {f2[cutoff]:.3f}")
print(mlb.inverse_transform((probs[:4] > cutoff).astype(int)))
