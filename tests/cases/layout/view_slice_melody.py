# %%
import torch
import torch.nn as nn
import torch.nn.functional as F

torch.manual_seed(22)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
PITCHES = 37
tunes = (torch.randint(0, PITCHES, (30, 1)) + 2 * torch.arange(17)) % PITCHES

class Composer(nn.Module):
    def __init__(self):
        super().__init__()
        self.notes = nn.Embedding(PITCHES, 10)
        self.gru = nn.GRU(10, 15, batch_first=True)
        self.next_note = nn.Linear(15, PITCHES)

    def forward(self, notes):
        return self.next_note(self.gru(self.notes(notes))[0])

# %%
def teacher_forcing(tune):
    tune = tune.to(device)
    return tune[:, :-1], tune[:, 1:]

def sequence_loss(logits, expected):
    return F.cross_entropy(logits.view(-1, PITCHES), expected.view(-1))

composer = Composer().to(device)
opt = torch.optim.Adam(composer.parameters(), lr=0.01)

# %%
for group in tunes.split(5):
    heard, expected = teacher_forcing(group)
    loss = sequence_loss(composer(heard), expected)
    opt.zero_grad()
    loss.backward()
    opt.step()
print(loss.item())
