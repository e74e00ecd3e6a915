# %%
# Homework 3 - leaf disease. Net is adapted from the CIFAR tutorial
import torch
import torch.nn as nn
import torch.nn.functional as F
from ignite.engine import create_supervised_trainer

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
IMG = 52
photos = torch.rand(36, 3, IMG, IMG)
disease = torch.randint(0, 4, (36,))
trainloader = torch.utils.data.DataLoader(list(zip(photos, disease)), batch_size=12)

# %%
class Net(nn.Module):
    def __init__(self):
        super(Net, self).__init__()
        self.conv1 = nn.Conv2d(3, 6, 5)
        self.conv2 = nn.Conv2d(6, 16, 5)
        self.pool = nn.MaxPool2d(2, 2)
        self.fc1 = nn.Linear(16 * 5 * 5, 60)
        self.fc2 = nn.Linear(60, 4)

    def forward(self, x):
        x = self.pool(F.relu(self.conv1(x)))
        x = self.pool(F.relu(self.conv2(x)))
        x = x.view(-1, 16 * 5 * 5)
        return self.fc2(F.relu(self.fc1(x)))

net = Net().to(device)
opt = torch.optim.SGD(net.parameters(), lr=0.01, momentum=0.9)
trainer = create_supervised_trainer(net, opt, nn.CrossEntropyLoss(), device=device)

# %%
state = trainer.run(trainloader, max_epochs=2)
print("final loss", state.output)
