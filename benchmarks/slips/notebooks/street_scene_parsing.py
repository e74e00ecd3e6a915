# %%
import json
import os
import random

import numpy as np
import torch
import torch.nn as nn
import torch.nn.functional as F
from PIL import Image
from torch.utils.data import DataLoader, Dataset

CONFIG = {
    "root": "streets",
    "crop": 20,
    "batch_size": 6,
    "epochs": 5,
    "lr": 0.08,
    "ignore_index": 255,
    "device": torch.device("cuda:0" if torch.cuda.is_available() else "cpu"),
}
random.seed(31)
torch.manual_seed(31)
# %%
# stands in for the download
world = np.random.default_rng(2)
paint = np.array([[130, 180, 235], [120, 100, 90], [70, 70, 75], [200, 40, 40]])
for subset, amount in (("train", 54), ("val", 12)):
    for folder in ("rgb", "labels"):
        os.makedirs(f"streets/{subset}/{folder}", exist_ok=True)
    for number in range(amount):
        layout = np.zeros((24, 32), np.uint8)
        layout[world.integers(4, 9):] = 1
        layout[world.integers(13, 17):] = 2
        row, col = world.integers(13, 18), world.integers(2, 22)
        layout[row:row + 5, col:col + 8] = 3
        photo = paint[layout] + world.normal(0, 22, (24, 32, 3))
        layout[-1] = 255
        Image.fromarray(photo.clip(0, 255).astype(np.uint8)).save(f"streets/{subset}/rgb/{number:04d}.png")
        Image.fromarray(layout).save(f"streets/{subset}/labels/{number:04d}.png")
with open("streets/classes.json", "w") as fp:
    json.dump(["sky", "building", "road", "car"], fp)
# %%
with open(os.path.join(CONFIG["root"], "classes.json")) as f:
    CLASS_NAMES = json.load(f)
NUM_CLASSES = len(CLASS_NAMES)
mean = torch.tensor([0.485, 0.456, 0.406]).view(3, 1, 1)
std = torch.tensor([0.229, 0.224, 0.225]).view(3, 1, 1)


def joint_augment(image, label):
    size = CONFIG["crop"]
    top = random.randint(0, label.shape[0] - size)
    left = random.randint(0, label.shape[1] - size)
    image, label = image[:, top:top + size, left:left + size], label[top:top + size, left:left + size]
    if random.random() > 0.5:
        image, label = image.flip(2), label.flip(1)
    return image, label
# %%
class StreetScenes(Dataset):
    def __init__(self, split):
        self.split = split
        self.dir = os.path.join(CONFIG["root"], split)
        self.names = sorted(os.listdir(os.path.join(self.dir, "rgb")))

    def __len__(self):
        return len(self.names)

    def __getitem__(self, idx):
        image = np.array(Image.open(os.path.join(self.dir, "rgb", self.names[idx])))
        label = np.array(Image.open(os.path.join(self.dir, "labels", self.names[idx])))
        image = (torch.from_numpy(image).permute(2, 0, 1).float() / 255 - mean) / std
        label = torch.from_numpy(label).long()
        if self.split == "train":
            image, label = joint_augment(image, label)
        return {"image": image, "label": label}


train_loader = DataLoader(StreetScenes("train"), batch_size=CONFIG["batch_size"], shuffle=True)
val_loader = DataLoader(StreetScenes("val"), batch_size=4)
# %%
class ConvBNReLU(nn.Sequential):
    def __init__(self, c_in, c_out, stride=1, dilation=1):
        super().__init__(
            nn.Conv2d(c_in, c_out, 3, stride=stride, padding=dilation, dilation=dilation, bias=False),
            nn.BatchNorm2d(c_out),
            nn.ReLU(inplace=True),
        )


class MiniDeepLab(nn.Module):
    def __init__(self, num_classes):
        super().__init__()
        self.backbone = nn.Sequential(ConvBNReLU(3, 8), ConvBNReLU(8, 12, stride=2))
        self.aspp = nn.ModuleList(ConvBNReLU(12, 6, dilation=d) for d in (1, 2, 3))
        self.classifier = nn.Sequential(nn.Dropout2d(0.05), nn.Conv2d(18, num_classes, 1))

    def forward(self, x):
        feats = self.backbone(x)
        feats = torch.cat([branch(feats) for branch in self.aspp], 1)
        return F.interpolate(self.classifier(feats), size=x.shape[-2:], mode="bilinear", align_corners=False)
# %%
device = CONFIG["device"]
model = MiniDeepLab(NUM_CLASSES).to(device)
criterion = nn.CrossEntropyLoss(ignore_index=CONFIG["ignore_index"])
optimizer = torch.optim.SGD(model.parameters(), lr=CONFIG["lr"], momentum=0.9, weight_decay=1e-4)
max_iters = CONFIG["epochs"] * len(train_loader)
poly = torch.optim.lr_scheduler.LambdaLR(optimizer, lambda it: (1 - it / max_iters) ** 0.9)
scaler = torch.amp.GradScaler(device.type, enabled=device.type == "cuda")

for epoch in range(CONFIG["epochs"]):
    model.train()
    meter = 0.0
    for sample in train_loader:
        images, labels = sample["image"].to(device), sample["label"].to(device)
        optimizer.zero_grad()
        with torch.autocast(device.type, enabled=device.type == "cuda"):
            loss = criterion(model(images), labels)
        scaler.scale(loss).backward()
        scaler.step(optimizer)
        scaler.update()
        poly.step()
        meter += loss.item()
    print("[{}] loss={:.4f} lr={:.4f}".format(epoch, meter / len(train_loader), poly.get_last_lr()[0]))
# %%
model.eval()
hist = np.zeros((NUM_CLASSES, NUM_CLASSES))
with torch.no_grad():
    for sample in val_loader:
        pred = model(sample["image"].to(device)).argmax(dim=1).cpu().numpy()
        truth = sample["label"].numpy()
        keep = truth != CONFIG["ignore_index"]
        hist += np.bincount(NUM_CLASSES * truth[keep] + pred[keep], minlength=NUM_CLASSES**2).reshape(hist.shape)
iou = np.diag(hist) / (hist.sum(0) + hist.sum(1) - np.diag(hist))
print({name: round(float(v), 3) for name, v in zip(CLASS_NAMES, iou)}, "mIoU", iou.mean().round(3))
