# %%
import copy

import torch
import torch.nn.functional as F
from transformers import Qwen2Config, Qwen2ForCausalLM

torch.manual_seed(15)
device = "cuda" if torch.cuda.is_available() else "cpu"
IGNORE, BETA = -100, 0.1

policy = Qwen2ForCausalLM(Qwen2Config(vocab_size=70, hidden_size=16, intermediate_size=32, num_hidden_layers=1,
                                      num_attention_heads=2, num_key_value_heads=1)).to(device)
reference = copy.deepcopy(policy).eval().requires_grad_(False)
# %%
def with_answer(prompt):
    answer = torch.randint(3, 70, (len(prompt), 6))
    return {"ids": torch.cat([prompt, answer], 1).to(device),
            "labels": torch.cat([torch.full_like(prompt, IGNORE), answer], 1).to(device)}

prompts = torch.randint(3, 70, (12, 5))
preferences = [(with_answer(p), with_answer(p)) for p in prompts.split(4)]
# %%
def answer_logp(lm, side):
    logp = lm(side["ids"]).logits[:, :-1].log_softmax(-1)
    wanted = side["labels"][:, 1:]
    per_token = logp.gather(2, wanted.unsqueeze(2)).squeeze(2)
    return (per_token * (wanted != IGNORE)).sum(1)

def dpo_loss(chosen, rejected):
    good, poor = (answer_logp(policy, s) - answer_logp(reference, s) for s in (chosen, rejected))
    return -F.logsigmoid(BETA * (good - poor)).mean()

optimizer = torch.optim.AdamW(policy.parameters(), lr=1e-3)
# %%
for chosen, rejected in preferences:
    loss = dpo_loss(chosen, rejected)
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    print(f"{loss.item():.4f}")
