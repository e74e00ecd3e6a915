# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from collections import OrderedDict

torch.manual_seed(18)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
leaves, disease = torch.rand(32, 3, 14, 14), torch.randint(0, 3, (32,))
plant_net = nn.Sequential(OrderedDict(
    stem=nn.Conv2d(3, 8, 3), act=nn.ReLU(), pool=nn.AdaptiveAvgPool2d(2), flat=nn.Flatten(), head=nn.Linear(32, 50)))
# %%
def prepare_for_finetuning(net, n_classes):
    """Keep the pretrained features fixed and train a new head."""
    net.head = nn.Linear(net.head.in_features, n_classes)
    for param in net.parameters():
        param.requires_grad = False
    return net.to(device)

blight_net = prepare_for_finetuning(plant_net, 3)
opt = torch.optim.Adam(blight_net.head.parameters(), lr=0.01)
# %%
blight_net.train()
for x, y in zip(leaves.split(8), disease.split(8)):
    opt.zero_grad()
    loss = F.cross_entropy(blight_net(x.to(device)), y.to(device))
    loss.backward()
    opt.step()
