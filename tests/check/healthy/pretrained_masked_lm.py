# %%
import torch
from transformers import AutoModelForMaskedLM, AutoTokenizer

torch.manual_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"

name = "distilbert/distilbert-base-uncased"
tokenizer = AutoTokenizer.from_pretrained(name)
texts = ["the skipper reefed the main before the storm", "ease the sheet and bear away", "we dropped anchor in the lee of the island", "the tide turns at noon"]
batch = tokenizer(texts, padding=True, return_special_tokens_mask=True, return_tensors="pt").to(device)
model = AutoModelForMaskedLM.from_pretrained(name).to(device).requires_grad_(False)
for key, parameter in model.named_parameters():
    if key.endswith("bias"):  # BitFit
        parameter.requires_grad_(True)
optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=5e-4, weight_decay=0.0)
# %%
model.train()
losses = []
for step in range(5):
    ids = batch["input_ids"]
    scores = torch.rand(ids.shape, device=device).masked_fill(batch["special_tokens_mask"].bool(), -1)
    hidden = torch.zeros_like(ids, dtype=torch.bool).scatter(1, scores.topk(2).indices, True)
    loss = model(input_ids=ids.masked_fill(hidden, tokenizer.mask_token_id), attention_mask=batch["attention_mask"], labels=ids.masked_fill(~hidden, -100)).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
