# %%
import torch
import torch.nn.functional as F
from torch import nn
from torch.nn.utils.rnn import pack_sequence
from torch.utils.data import DataLoader

torch.manual_seed(128)
device = "cuda" if torch.cuda.is_available() else "cpu"

surnames = [(torch.randint(0, 6, (int(torch.randint(3, 12, ())),)) + 6 * (i % 3), i % 3) for i in range(180)]
# %%
def collate(examples):
    names = [name for name, _ in examples]
    origins = torch.tensor([origin for _, origin in examples])
    names.sort(key=len, reverse=True)  # packing wants the longest first
    return pack_sequence([F.one_hot(n, 18).float() for n in names]), origins


class OriginRNN(nn.Module):
    def __init__(self):
        super().__init__()
        self.rnn = nn.GRU(18, 12)
        self.out = nn.Linear(12, 3)

    def forward(self, packed):
        return self.out(self.rnn(packed)[1][0])


register = DataLoader(surnames, batch_size=30, shuffle=True, collate_fn=collate)
guesser = OriginRNN().to(device)
opt = torch.optim.Adam(guesser.parameters(), lr=2e-2)
# %%
for epoch in range(6):
    for packed, origins in register:
        loss = F.cross_entropy(guesser(packed.to(device)), origins.to(device))
        opt.zero_grad()
        loss.backward()
        opt.step()
    print(epoch, round(loss.item(), 3))
