# %%
import copy
import random
from collections import deque, namedtuple

import torch
import torch.nn.functional as F
from torch import nn

random.seed(2)
torch.manual_seed(2)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
Transition = namedtuple("Transition", "state action reward next_state")

class Config:
    gamma, epsilon, lr = 0.95, 0.6, 1e-3
    batch_size, learning_starts, total_steps = 16, 40, 60
# %%
class Thermostat:
    obs_dim, n_actions = 2, 3

    def reset(self):
        self.temp = 17.0
        return [self.temp / 20, 0.0]

    def step(self, action):
        change = 0.4 * (action - 1) + random.gauss(0, 0.05)
        self.temp += change
        return [self.temp / 20, change], -abs(self.temp - 20) / 10
# %%
class DQNAgent:
    def __init__(self, obs_dim, n_actions, cfg):
        self.cfg, self.n_actions = cfg, n_actions
        self.q = nn.Sequential(nn.Linear(obs_dim, 24), nn.ReLU(), nn.Linear(24, n_actions)).to(device)
        self.target = copy.deepcopy(self.q)
        self.optimizer = torch.optim.Adam(self.q.parameters(), lr=cfg.lr)
        self.memory = deque(maxlen=500)

    def act(self, state):
        if random.random() < self.cfg.epsilon:
            return random.randint(0, self.n_actions)
        with torch.no_grad():
            return self.q(torch.tensor(state, device=device)).argmax().item()

    def learn(self):
        batch = Transition(*(torch.tensor(col, device=device) for col in zip(*random.sample(self.memory, self.cfg.batch_size))))
        q_taken = self.q(batch.state).gather(1, batch.action.unsqueeze(1)).squeeze(1)
        td_target = batch.reward + self.cfg.gamma * self.target(batch.next_state).max(1).values.detach()
        loss = F.smooth_l1_loss(q_taken, td_target)
        self.optimizer.zero_grad()
        loss.backward()
        self.optimizer.step()
        return loss.item()

env = Thermostat()
agent = DQNAgent(env.obs_dim, env.n_actions, Config)
# %%
def interact(state):
    action = agent.act(state)
    next_state, reward = env.step(action)
    agent.memory.append(Transition(state, action, reward, next_state))
    return next_state

state = env.reset()
for _ in range(Config.learning_starts):
    state = interact(state)
# %%
losses = []
for _ in range(Config.total_steps - Config.learning_starts):
    state = interact(state)
    losses.append(agent.learn())
print(sum(losses) / len(losses))
