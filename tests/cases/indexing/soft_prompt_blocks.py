# %%
import torch
import torch.nn as nn
from peft import PromptTuningConfig, get_peft_model
from transformers import GPT2Config, GPT2LMHeadModel

torch.manual_seed(4)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
base = GPT2LMHeadModel(GPT2Config(vocab_size=90, n_positions=40, n_embd=16, n_layer=1, n_head=2, bos_token_id=1, eos_token_id=1))
base.save_pretrained("tiny-gpt2")
corpus = torch.randint(2, 90, (960,))
# %%
base = GPT2LMHeadModel.from_pretrained("tiny-gpt2")
peft_config = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=8)
model = get_peft_model(base, peft_config).to(device)
model.print_trainable_parameters()
# %%
block_size = base.config.n_positions
blocks = corpus[: len(corpus) // block_size * block_size].view(-1, block_size)
optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=3e-2)
# %%
model.train()
for batch in blocks.split(4):
    batch = batch.to(device)
    loss = model(input_ids=batch, attention_mask=torch.ones_like(batch), labels=batch).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
print(loss.item())
