# %%
import os; os.environ["SIMCUDA_MEMORY_MB"] = "64"
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader

torch.manual_seed(8)
device = torch.device("cuda")
gallery = torch.rand(480, 3, 40, 40)
gallery_loader = DataLoader(gallery, batch_size=12)

# %%
encoder = nn.Sequential(
    nn.Conv2d(3, 24, 3, padding=1), nn.ReLU(),
    nn.Conv2d(24, 24, 3, padding=1), nn.ReLU(),
    nn.AdaptiveAvgPool2d(2), nn.Flatten(), nn.Linear(96, 16),
).to(device)

def embed_all(model, loader):
    model.eval()
    vectors = []
    for imgs in loader:
        z = F.normalize(model(imgs.to(device)), dim=1)
        vectors.append(z)
    return torch.cat(vectors)

# %%
index = embed_all(encoder, gallery_loader)
print("nearest to product 0:", (index @ index[0]).topk(4).indices.tolist())
