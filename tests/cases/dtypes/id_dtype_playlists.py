# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from torch.utils.data import DataLoader

random.seed(15)
torch.manual_seed(15)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
N_TRACKS = 85
sessions = [[random.randrange(1, N_TRACKS) for _ in range(random.randint(3, 12))] for _ in range(63)]

def pad_histories(group):
    longest = max(len(s) for s in group) - 1
    padded = torch.zeros(len(group), longest)
    for row, session in enumerate(group):
        padded[row, : len(session) - 1] = torch.tensor(session[:-1])
    return padded, torch.tensor([s[-1] for s in group])

feed = DataLoader(sessions, batch_size=9, shuffle=True, collate_fn=pad_histories)

# %%
class NextTrack(nn.Module):
    def __init__(self):
        super().__init__()
        self.tracks = nn.Embedding(N_TRACKS, 13, padding_idx=0)
        self.score = nn.Linear(13, N_TRACKS)

    def forward(self, history):
        played = (history != 0).sum(1, keepdim=True)
        return self.score(self.tracks(history).sum(1) / played)

recommender = NextTrack().to(device)
opt = torch.optim.Adam(recommender.parameters(), lr=0.01)

# %%
for history, following in feed:
    loss = F.cross_entropy(recommender(history.to(device)), following.to(device))
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
