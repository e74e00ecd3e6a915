# %%
import numpy as np
import torch
from transformers import DecisionTransformerConfig, DecisionTransformerModel

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"
variant = {"K": 6, "embed_dim": 16, "n_layer": 1, "n_head": 2, "max_ep_len": 30, "target_return": 12.0}
# %%
class PointMass:
    state_dim, act_dim = 4, 2

    def __init__(self, duration=4.5, dt=0.1):
        self.dt, self.horizon = dt, round(duration / dt)

    def reset(self):
        self.t, self.x = 0, np.array([1.0, -1.0, 0.0, 0.0], dtype=np.float32)
        return self.x.copy()

    def step(self, action):
        self.x[2:] += self.dt * action
        self.x[:2] += self.dt * self.x[2:]
        self.t += 1
        return self.x.copy(), float(np.exp(-np.abs(self.x[:2]).sum())), self.t >= self.horizon

env = PointMass()
# %%
def make_model(variant, env):
    config = DecisionTransformerConfig(state_dim=env.state_dim, act_dim=env.act_dim, hidden_size=variant["embed_dim"],
                                       n_layer=variant["n_layer"], n_head=variant["n_head"], n_positions=64,
                                       max_ep_len=variant["max_ep_len"], bos_token_id=None, eos_token_id=None)
    return DecisionTransformerModel(config).to(device).eval()

model = make_model(variant, env)
# %%
@torch.no_grad()
def get_action(model, states, actions, returns, timesteps, K):
    window = lambda xs, dtype=torch.float32: torch.tensor(np.array(xs[-K:]), dtype=dtype, device=device)[None]
    steps = window(timesteps, torch.long)
    out = model(states=window(states), actions=window(actions), returns_to_go=window(returns)[..., None],
                timesteps=steps, attention_mask=torch.ones_like(steps))
    return out.action_preds[0, -1].cpu().numpy()

def evaluate_episode_rtg(env, model, target_return, K):
    states, actions, returns, timesteps, done = [env.reset()], [], [target_return], [0], False
    while not done:
        actions.append(np.zeros(env.act_dim))
        actions[-1] = get_action(model, states, actions, returns, timesteps, K)
        state, reward, done = env.step(actions[-1])
        states.append(state)
        returns.append(returns[-1] - reward)
        timesteps.append(timesteps[-1] + 1)
    return target_return - returns[-1], len(actions)
# %%
episode_return, episode_length = evaluate_episode_rtg(env, model, variant["target_return"], variant["K"])
print(f"return {episode_return:.2f} over {episode_length} steps")
