# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from torch.utils.data import DataLoader, Dataset

random.seed(7)
torch.manual_seed(7)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
def some_boxes(n):
    return [{"bbox": [random.randint(0, 20), random.randint(0, 20), random.randint(3, 9), random.randint(3, 9)]} for _ in range(n)]

counts = [2, 1, 3, 1, 1, 2, 4, 1, 2, 2, 1, 3, 1, 0, 2, 1, 1, 3, 2, 1, 2, 1, 0, 1, 3, 2, 1, 1, 2, 1]
records = [{"image": torch.rand(3, 32, 32), "annotations": some_boxes(n)} for n in counts]

# %%
def centre_map(boxes, stride=4, cells=8):
    cx = boxes[:, 0] + boxes[:, 2] / 2
    cy = boxes[:, 1] + boxes[:, 3] / 2
    heat = torch.zeros(1, cells, cells)
    heat[0, (cy / stride).long(), (cx / stride).long()] = 1
    return heat

class RoadFrames(Dataset):
    def __init__(self, records):
        self.records = records

    def __len__(self):
        return len(self.records)

    def __getitem__(self, idx):
        rec = self.records[idx]
        boxes = torch.tensor([a["bbox"] for a in rec["annotations"]], dtype=torch.float32)
        return rec["image"], centre_map(boxes)

frames = RoadFrames(records)
detector = nn.Sequential(nn.Conv2d(3, 8, 4, stride=4), nn.ReLU(), nn.Conv2d(8, 1, 1)).to(device)
opt = torch.optim.Adam(detector.parameters())

# %%
used = 0
for images, heat in DataLoader(frames, batch_size=6, shuffle=True):
    loss = F.binary_cross_entropy_with_logits(detector(images.to(device)), heat.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
    used += len(images)
print(used, loss.item())
