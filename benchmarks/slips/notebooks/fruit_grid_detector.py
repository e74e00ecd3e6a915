# %%
import json
from collections import defaultdict
from pathlib import Path

import numpy as np
import torch
import torch.nn.functional as F
from PIL import Image, ImageDraw
from torch import nn
from torch.utils.data import DataLoader, Dataset, Subset

torch.manual_seed(6)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
ROOT = Path("orchard")
SIZE, GRID = 32, 4
LAMBDA_BOX = 5.0
# %%
# stands in for the download
luck = np.random.default_rng(40)
Path("orchard").mkdir(exist_ok=True)
export = {"images": [], "annotations": [], "categories": [{"id": 1, "name": "apple"}, {"id": 2, "name": "lemon"}]}
for pic_id in range(120):
    pic = Image.fromarray(luck.integers(20, 80, (32, 32, 3), dtype=np.uint8))
    for quadrant in luck.choice(4, luck.integers(1, 4), replace=False).tolist():
        bw, bh = luck.integers(7, 11, 2).tolist()
        bx = 16 * (quadrant % 2) + int(luck.integers(0, 16 - bw))
        by = 16 * (quadrant // 2) + int(luck.integers(0, 16 - bh))
        sort = int(luck.integers(1, 3))
        ImageDraw.Draw(pic).ellipse([bx, by, bx + bw - 1, by + bh - 1], fill="red" if sort == 1 else "yellow")
        export["annotations"].append({"image_id": pic_id, "category_id": sort, "bbox": [bx, by, bw, bh]})
    pic.save(f"orchard/{pic_id}.png")
    export["images"].append({"id": pic_id, "file_name": f"{pic_id}.png"})
Path("orchard/annotations.json").write_text(json.dumps(export))
# %%
coco = json.loads((ROOT / "annotations.json").read_text())
cat_index = {c["id"]: i for i, c in enumerate(coco["categories"])}
by_image = defaultdict(list)
for ann in coco["annotations"]:
    by_image[ann["image_id"]].append(ann)


def encode_targets(annotations):
    """Per cell: objectness, (centre within the cell, size relative to the image), class."""
    obj = torch.zeros(GRID, GRID)
    box = torch.zeros(GRID, GRID, 4)
    cls = torch.zeros(GRID, GRID, dtype=torch.long)
    for ann in annotations:
        x, y, w, h = (v / SIZE for v in ann["bbox"])
        cx, cy = (x + w / 2) * GRID, (y + h / 2) * GRID
        i, j = int(cy), int(cx)
        obj[i, j] = 1.0
        box[i, j] = torch.tensor([cx - j, cy - i, w, h])
        cls[i, j] = cat_index[ann["category_id"]]
    return obj, box, cls
# %%
class Orchard(Dataset):
    def __len__(self):
        return len(coco["images"])

    def __getitem__(self, n):
        info = coco["images"][n]
        pixels = np.array(Image.open(ROOT / info["file_name"]).convert("RGB"))
        image = torch.tensor(pixels).permute(2, 0, 1) / 255.0
        return image, *encode_targets(by_image[info["id"]])


everything = Orchard()
train_dl = DataLoader(Subset(everything, range(96)), batch_size=12, shuffle=True)
val_dl = DataLoader(Subset(everything, range(96, len(everything))), batch_size=12)
# %%
class TinyYolo(nn.Module):
    def __init__(self, n_classes, widths=(3, 8, 16, 24)):
        super().__init__()
        layers = []
        for a, b in zip(widths, widths[1:]):
            layers += [nn.Conv2d(a, b, 4, 2, 1, bias=False), nn.BatchNorm2d(b), nn.LeakyReLU(0.1)]
        self.trunk = nn.Sequential(*layers)
        self.head = nn.Conv2d(widths[-1], 5 + n_classes, 1)

    def forward(self, x):
        out = self.head(self.trunk(x)).permute(0, 2, 3, 1)
        return out[..., 0], out[..., 1:5].sigmoid(), out[..., 5:]


def detection_loss(outputs, obj, box, cls):
    obj_logit, box_pred, cls_logit = outputs
    positive = obj > 0
    obj_loss = F.binary_cross_entropy_with_logits(obj_logit, obj)
    box_loss = F.smooth_l1_loss(box_pred[positive], box[positive], beta=0.1)
    cls_loss = F.cross_entropy(cls_logit[positive], cls[positive])
    return obj_loss + LAMBDA_BOX * box_loss + cls_loss
# %%
detector = TinyYolo(len(cat_index)).to(device)
optim = torch.optim.AdamW(detector.parameters(), lr=1e-2)
for epoch in range(8):
    detector.train()
    losses = []
    for batch in train_dl:
        images, obj, box, cls = (t.to(device) for t in batch)
        loss = detection_loss(detector(images), obj, box, cls)
        optim.zero_grad()
        loss.backward()
        optim.step()
        losses.append(loss.item())
    print(f"epoch {epoch}  loss {np.mean(losses):.3f}")
# %%
def corners(box):
    # both boxes of a pair are in the same cell, so the cell's own offset cancels
    centre, size = box[:, :2] / GRID, box[:, 2:]
    return centre - size / 2, centre + size / 2


def pair_iou(a, b):
    (a_min, a_max), (b_min, b_max) = corners(a), corners(b)
    inter = (torch.min(a_max, b_max) - torch.max(a_min, b_min)).clamp(min=0).prod(dim=1)
    return inter / (a[:, 2:].prod(dim=1) + b[:, 2:].prod(dim=1) - inter)


detector.eval()
hits = n_pred = n_true = 0
with torch.no_grad():
    for batch in val_dl:
        images, obj, box, cls = (t.to(device) for t in batch)
        obj_logit, box_pred, cls_logit = detector(images)
        fired = obj_logit.sigmoid() > 0.5
        matched = fired & (obj > 0) & (cls_logit.argmax(-1) == cls)
        hits += (pair_iou(box_pred[matched], box[matched]) > 0.5).sum().item()
        n_pred += fired.sum().item()
        n_true += int(obj.sum())
print(f"precision {hits / max(n_pred, 1):.2f} recall {hits / n_true:.2f}")
