# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from torch.utils.data import DataLoader, TensorDataset

torch.manual_seed(2)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
NUM_SKILLS = 23
skills = torch.randint(NUM_SKILLS, (96, 15))
correct = (torch.rand(96, 15) < 0.65).long()
# one token for each (skill, outcome) pair
interactions = skills + NUM_SKILLS * correct
loader = DataLoader(TensorDataset(interactions[:, :-1], skills[:, 1:], correct[:, 1:].float()), batch_size=16)
# %%
class DKT(nn.Module):
    def __init__(self, num_skills, hidden=20):
        super().__init__()
        self.interaction_emb = nn.Embedding(num_skills, hidden)
        self.lstm = nn.LSTM(hidden, hidden, batch_first=True)
        self.mastery = nn.Linear(hidden, num_skills)

    def forward(self, history, next_skill):
        states, _ = self.lstm(self.interaction_emb(history))
        return self.mastery(states).gather(2, next_skill.unsqueeze(2)).squeeze(2)
# %%
model = DKT(NUM_SKILLS).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=5e-3)
# %%
for epoch in range(2):
    for history, next_skill, outcome in loader:
        logits = model(history.to(device), next_skill.to(device))
        loss = F.binary_cross_entropy_with_logits(logits, outcome.to(device))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
    print(f"epoch {epoch} loss {loss.item():.3f}")
