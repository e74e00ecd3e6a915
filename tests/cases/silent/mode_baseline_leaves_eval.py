# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(25)
device = "cuda" if torch.cuda.is_available() else "cpu"

defect = torch.arange(200) % 2
welds = 120 + 25 * torch.randn(200, 1, 8, 8)
welds[defect == 1, :, 4, :] += 60
train_dl = DataLoader(TensorDataset(welds[:160], defect[:160]), batch_size=20, shuffle=True)
# %%
inspector = nn.Sequential(
    nn.Conv2d(1, 4, 3), nn.BatchNorm2d(4), nn.ReLU(), nn.Flatten(), nn.Dropout(0.3), nn.Linear(144, 2)
).to(device)
opt = torch.optim.SGD(inspector.parameters(), lr=0.02, momentum=0.9)


@torch.no_grad()
def accuracy():
    inspector.eval()
    return (inspector(welds[160:].to(device)).argmax(1).cpu() == defect[160:]).float().mean().item()


print("before training:", accuracy())
# %%
for epoch in range(8):
    for image, label in train_dl:
        loss = F.cross_entropy(inspector(image.to(device)), label.to(device))
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(f"epoch {epoch} loss {loss.item():.3f}")
print("after training:", accuracy())
