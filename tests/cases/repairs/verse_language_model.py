# %%
import torch
import torch.nn.functional as F
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
text = "the wind blows over the field and the barley bends before it " * 8
chars = sorted(set(text))
stream = torch.tensor([chars.index(c) for c in text])
rows = stream[:480].view(-1, 20)
loader = DataLoader(rows, batch_size=8)

# %%
config = GPT2Config(vocab_size=len(chars), n_positions=32, n_embd=16, n_layer=1, n_head=2, bos_token_id=0, eos_token_id=0)
model = GPT2LMHeadModel(config).to(device)
optimizer = torch.optim.Adam(model.parameters(), lr=1e-2)

def next_token_loss(ids):
    logits = model(ids).logits[:, :-1]
    targets = ids
    return F.cross_entropy(logits.reshape(-1, logits.size(-1)), targets.reshape(-1), label_smoothing=0.1)

# %%
for batch in loader:
    loss = next_token_loss(batch.to(device))
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()
    print(loss.item())
