# %%
import copy
import random
import torch
import torch.nn.functional as F
from torch import nn

torch.manual_seed(10)
device = "cuda" if torch.cuda.is_available() else "cpu"

random.seed(0)
states = torch.eye(6, device=device)
policy = nn.Sequential(nn.Linear(6, 32), nn.ReLU(), nn.Linear(32, 2)).to(device)
target = copy.deepcopy(policy).eval()
optimizer = torch.optim.Adam(policy.parameters(), lr=5e-3)
# %%
replay, position = [], 0
for step in range(400):
    if random.random() < max(0.2, 1 - step / 300):
        action = random.randrange(2)
    else:
        action = policy(states[position]).argmax().item()
    following = max(0, position + 2 * action - 1)
    done = following == 5
    replay.append((position, action, float(done), following, done))
    position = random.randrange(5) if done or step % 10 == 0 else following
    if len(replay) < 64:
        continue
    s, a, r, s2, end = (torch.tensor(column, device=device) for column in zip(*random.sample(replay, 32)))
    q = policy(states[s]).gather(1, a[:, None]).squeeze(1)
    with torch.no_grad():
        best = policy(states[s2]).argmax(1, keepdim=True)
        goal = r + 0.9 * ~end * target(states[s2]).gather(1, best).squeeze(1)
    loss = F.smooth_l1_loss(q, goal)
    optimizer.zero_grad()
    loss.backward()
    nn.utils.clip_grad_value_(policy.parameters(), 1.0)
    optimizer.step()
    if step % 25 == 0:
        target.load_state_dict(policy.state_dict())
print("greedy actions (1 is best)", policy(states[:5]).argmax(1).tolist())
