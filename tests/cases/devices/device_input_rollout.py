# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import numpy as np

torch.manual_seed(11)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

class Thermostat:
    def reset(self):
        self.temp, self.t = 15.0, 0
        return self.observe()

    def observe(self):
        return np.array([self.temp / 20, self.t / 12, 1.0], dtype=np.float32)

    def step(self, action):
        self.temp += action - 0.5
        self.t += 1
        return self.observe(), -abs(self.temp - 20), self.t == 12
# %%
class Agent:
    def __init__(self):
        self.policy = nn.Sequential(nn.Linear(3, 16), nn.Tanh(), nn.Linear(16, 3)).to(device)
        self.opt = torch.optim.Adam(self.policy.parameters(), lr=0.01)
        self.log_probs = []

    def choose_action(self, obs):
        state = torch.from_numpy(obs).unsqueeze(0)
        dist = torch.distributions.Categorical(logits=self.policy(state))
        action = dist.sample()
        self.log_probs.append(dist.log_prob(action))
        return action.item()

    def learn(self, total_reward):
        self.opt.zero_grad()
        (-torch.cat(self.log_probs).sum() * total_reward).backward()
        self.opt.step()
        self.log_probs = []

agent, env = Agent(), Thermostat()
# %%
for episode in range(3):
    obs, done, total = env.reset(), False, 0.0
    while not done:
        obs, reward, done = env.step(agent.choose_action(obs))
        total += reward
    agent.learn(total)
