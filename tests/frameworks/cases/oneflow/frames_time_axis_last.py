# %%
import oneflow as flow
from oneflow import nn

flow.manual_seed(12)
BANDS, FRAMES, PHONES = 13, 25, 7
audio = flow.randn(8, BANDS, FRAMES)
phones = flow.randint(0, PHONES, (8, FRAMES))

# %%
class FrameLabeller(nn.Module):
    def __init__(self, width):
        super().__init__()
        self.encoder = nn.Sequential(nn.Conv1d(BANDS, width, 3, padding=1), nn.ReLU())
        self.project = nn.Linear(width, PHONES)

    def forward(self, x):
        encoded = self.encoder(x)
        return self.project(encoded)


labeller = FrameLabeller(width=18)
optimizer = flow.optim.Adam(labeller.parameters(), lr=0.01)
xent = nn.CrossEntropyLoss()

# %%
losses = []
for x, y in zip(audio.split(4), phones.split(4)):
    logits = labeller(x)
    loss = xent(logits.reshape(-1, PHONES), y.reshape(-1))
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
