# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from collections import OrderedDict

torch.manual_seed(6)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
def small_convnet(num_classes=100):
    features = nn.Sequential(nn.Conv2d(3, 14, 3), nn.ReLU(), nn.AdaptiveAvgPool2d(1), nn.Flatten())
    return nn.Sequential(OrderedDict(features=features, fc=nn.Linear(14, num_classes)))

torch.save(small_convnet().state_dict(), "pretrained.pth")
images, labels = torch.rand(40, 3, 12, 12), torch.randint(2, (40,))
# %%
model = small_convnet().to(device)
model.load_state_dict(torch.load("pretrained.pth", map_location=device))
for p in model.parameters():
    p.requires_grad = False
# %%
model.fc = nn.Sequential(nn.Dropout(0.2), nn.Linear(model.fc.in_features, 2))
optimizer = torch.optim.Adam(model.fc.parameters(), lr=1e-2)
# %%
for x, y in zip(images.split(8), labels.split(8)):
    loss = F.cross_entropy(model(x.to(device)), y.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
print(loss.item())
