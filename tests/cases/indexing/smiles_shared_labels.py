# %%
import torch
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(2)
device = "cuda" if torch.cuda.is_available() else "cpu"

SMILES = ["CCO", "CC(=O)O", "c1ccccc1", "CCN(CC)CC", "CC(C)O", "C1CCCCC1O", "CC#N", "OC(=O)c1ccccc1"]
itos = ["_", "^", "$"] + sorted(set("".join(SMILES)))
stoi = {c: i for i, c in enumerate(itos)}
PAD = stoi["_"]
# %%
def to_grid(molecules):
    width = max(map(len, molecules)) + 2
    return torch.tensor([[stoi[c] for c in f"^{m}$".ljust(width, "_")] for m in molecules])

def hide_padding(targets, keep):
    targets.masked_fill_(~keep, -100)
    return targets

def collate(molecules):
    grid = to_grid(molecules)
    keep = grid.ne(PAD)
    batch = {"input_ids": grid, "attention_mask": keep.long()}
    batch["labels"] = hide_padding(grid.detach(), keep)
    return batch

loader = DataLoader(SMILES, batch_size=4, collate_fn=collate)
# %%
gpt = GPT2LMHeadModel(GPT2Config(vocab_size=len(itos), n_positions=32, n_embd=16, n_layer=1, n_head=2,
                                 bos_token_id=1, eos_token_id=2, pad_token_id=PAD)).to(device)
opt = torch.optim.AdamW(gpt.parameters(), 2e-3)
# %%
for ep in range(3):
    for b in loader:
        loss = gpt(**{k: v.to(device) for k, v in b.items()}).loss
        opt.zero_grad(); loss.backward(); opt.step()
    print(f"epoch {ep}: {loss:.3f}")
