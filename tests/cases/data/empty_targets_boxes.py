# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from torch.utils.data import DataLoader, Dataset

torch.manual_seed(3)
random.seed(3)
frames = torch.rand(20, 3, 16, 16)
annotations = [{"frame": f, "bbox": [random.randint(0, 8), random.randint(0, 8), 4, 5]}
               for f in range(20) for _ in range((f + 4) % 17 and 1 + f % 3)]
# %%
def xywh_to_xyxy(boxes):
    corners = boxes.clone()
    corners[:, 2:] += boxes[:, :2]
    return corners

class CameraTrap(Dataset):
    def __len__(self):
        return len(frames)

    def __getitem__(self, i):
        raw = [a["bbox"] for a in annotations if a["frame"] == i]
        boxes = torch.tensor(raw, dtype=torch.float32)
        return frames[i], {"boxes": xywh_to_xyxy(boxes)}

trap_loader = DataLoader(CameraTrap(), batch_size=5, collate_fn=lambda b: tuple(zip(*b)))
# %%
counter = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 14 * 14, 1))
opt = torch.optim.Adam(counter.parameters())
all_counts = []
for images, targets in trap_loader:
    counts = torch.tensor([float(len(t["boxes"])) for t in targets])
    opt.zero_grad()
    F.mse_loss(counter(torch.stack(images))[:, 0], counts).backward()
    opt.step()
    all_counts += counts.tolist()
