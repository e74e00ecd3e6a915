# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(22)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")
games = torch.randint(0, 70, (24, 12))
move_lm = GPT2LMHeadModel(GPT2Config(vocab_size=70, n_positions=16, n_embd=16, n_layer=1, n_head=2,
                                     bos_token_id=0, eos_token_id=0, use_cache=False)).to(device)
opt = torch.optim.AdamW(move_lm.parameters(), lr=1e-3)
ACCUMULATE = 2
# %%
def forward_pass(moves):
    loss, logits = move_lm(input_ids=moves, labels=moves)
    return {"loss": loss, "logits": logits}

def train(batches):
    log = []
    for n, moves in enumerate(batches, 1):
        result = forward_pass(moves.to(device))
        scaled = result["loss"] / ACCUMULATE
        scaled.backward()
        if n % ACCUMULATE == 0:
            opt.step()
            opt.zero_grad()
        log.append(scaled.item())
    return log
# %%
losses = train(games.split(6))
