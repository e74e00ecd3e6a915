# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
from torch.utils.data import DataLoader

torch.manual_seed(1)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
test_images = torch.rand(30, 3, 10, 10)
test_loader = DataLoader(test_images, batch_size=8)
model = nn.Sequential(nn.Conv2d(3, 4, 3), nn.ReLU(), nn.Flatten(), nn.Linear(4 * 8 * 8, 1)).to(device).eval()
# %%
@torch.no_grad()
def predict(flip):
    chunks = []
    for images in test_loader:
        images = images.to(device)
        if flip:
            images = images.flip(-1)
        chunks.append(model(images).sigmoid().squeeze(1))
    return torch.cat(chunks)

views = [predict(flip) for flip in (False, True)]
# %%
submission = pd.DataFrame({"id": range(len(test_images))})
submission["has_cactus"] = np.mean(views, axis=0)
submission.to_csv("submission.csv", index=False)
