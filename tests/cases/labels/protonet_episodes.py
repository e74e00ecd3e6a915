# %%
from collections import namedtuple
from dataclasses import dataclass

import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(10)
device = "cuda" if torch.cuda.is_available() else "cpu"

@dataclass
class FewShotConfig:
    n_way: int = 5
    k_shot: int = 2
    n_query: int = 3
    episodes: int = 6

opt = FewShotConfig()
keyword_bank = torch.randn(35, 1, 20) + 0.3 * torch.randn(35, 12, 20)
# %%
Episode = namedtuple("Episode", "support query query_class query_way")

def sample_episode(bank, opt):
    classes = torch.randperm(len(bank))[: opt.n_way]
    clips = bank[classes][:, torch.randperm(bank.size(1))[: opt.k_shot + opt.n_query]]
    return Episode(
        support=clips[:, : opt.k_shot].to(device),
        query=clips[:, opt.k_shot :].flatten(0, 1).to(device),
        query_class=classes.repeat_interleave(opt.n_query).to(device),
        query_way=torch.arange(opt.n_way).repeat_interleave(opt.n_query).to(device),
    )
# %%
class ProtoNet(nn.Module):
    def __init__(self, n_features, dim=16):
        super().__init__()
        self.encoder = nn.Sequential(nn.Linear(n_features, 32), nn.ReLU(), nn.Linear(32, dim))

    def forward(self, support, query):
        prototypes = self.encoder(support).mean(dim=1)
        return -(self.encoder(query)[:, None] - prototypes[None]).pow(2).sum(-1)

    def set_forward_loss(self, episode):
        scores = self(episode.support, episode.query)
        return F.cross_entropy(scores, episode.query_class)

model = ProtoNet(20).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-3)
# %%
visits = torch.zeros(len(keyword_bank), dtype=torch.long)
for i in range(opt.episodes):
    episode = sample_episode(keyword_bank, opt)
    visits[episode.query_class.cpu().unique()] += 1
    loss = model.set_forward_loss(episode)
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(f"episode {i}: {loss.item():.3f}")
