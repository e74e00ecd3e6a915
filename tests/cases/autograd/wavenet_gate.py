# %%
import math
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(6)
t = torch.linspace(0, 8 * math.pi, 65)
audio = torch.stack([torch.sin(t * f) for f in (1.0, 1.5, 2.0, 2.5)]).unsqueeze(1)

# %%
class GatedLayer(nn.Module):
    """Eq. 2: z = tanh(Wf * x) . sigmoid(Wg * x)"""
    def __init__(self, ch, dilation):
        super().__init__()
        self.dilation = dilation
        self.filter = nn.Conv1d(ch, ch, 2, dilation=dilation)
        self.gate = nn.Conv1d(ch, ch, 2, dilation=dilation)
        self.res = nn.Conv1d(ch, ch, 1)

    def forward(self, x):
        padded = F.pad(x, (self.dilation, 0))
        z = torch.tanh(self.filter(padded))
        z *= torch.sigmoid(self.gate(padded))
        out = self.res(z)
        out += x
        return out

wavenet = nn.Sequential(nn.Conv1d(1, 8, 1), *[GatedLayer(8, 2 ** i) for i in range(3)], nn.ReLU(inplace=True), nn.Conv1d(8, 1, 1))
optimizer = torch.optim.Adam(wavenet.parameters(), lr=3e-3)

# %%
for it in range(4):
    loss = F.mse_loss(wavenet(audio[..., :-1]), audio[..., 1:])
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(it, round(loss.item(), 4))
