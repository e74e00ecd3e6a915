# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
torch.manual_seed(28)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
N_EVENTS = 31
sessions = torch.randint(0, N_EVENTS, (40, 11))
# %%
class ClickModel(nn.Module):
    def __init__(self, width=12):
        super().__init__()
        self.lookup = nn.Embedding(N_EVENTS, width)
        self.gru = nn.GRU(width, width, batch_first=True)
        self.decode = nn.Linear(width, N_EVENTS)

    def forward(self, events):
        return self.decode(self.gru(self.lookup(events))[0])

def next_event_loss(logits, events):
    guesses = logits[:, :-1]
    answers = events[:, 1:]
    return F.cross_entropy(guesses.view(-1, N_EVENTS), answers.view(-1))

clicks = ClickModel().to(device)
opt = torch.optim.Adam(clicks.parameters())
# %%
for events in sessions.to(device).split(8):
    opt.zero_grad()
    next_event_loss(clicks(events), events).backward()
    opt.step()
