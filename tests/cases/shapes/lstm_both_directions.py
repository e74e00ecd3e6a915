# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from dataclasses import dataclass

torch.manual_seed(16)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

@dataclass
class Settings:
    joints: int = 10
    hidden: int = 13
    layers: int = 2
    bidirectional: bool = True
    gestures: int = 6

poses, gesture = torch.randn(45, 17, 10), torch.randint(0, 6, (45,))
# %%
class GestureRNN(nn.Module):
    def __init__(self, s):
        super().__init__()
        self.s = s
        self.rnn = nn.LSTM(s.joints, s.hidden, s.layers, batch_first=True, bidirectional=s.bidirectional)
        self.classify = nn.Linear(s.hidden * (2 if s.bidirectional else 1), s.gestures)

    def zero_state(self, like):
        shape = (self.s.layers, like.size(0), self.s.hidden)
        return like.new_zeros(shape), like.new_zeros(shape)

    def forward(self, seq):
        out, _ = self.rnn(seq, self.zero_state(seq))
        return self.classify(out.mean(1))

recogniser = GestureRNN(Settings()).to(device)
opt = torch.optim.Adam(recogniser.parameters())
# %%
for seq, y in zip(poses.split(9), gesture.split(9)):
    opt.zero_grad()
    F.cross_entropy(recogniser(seq.to(device)), y.to(device)).backward()
    opt.step()
