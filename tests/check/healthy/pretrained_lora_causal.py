# %%
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

torch.manual_seed(3)
device = "cuda" if torch.cuda.is_available() else "cpu"

name = "HuggingFaceTB/SmolLM2-135M-Instruct"
tokenizer = AutoTokenizer.from_pretrained(name)
tokenizer.pad_token = tokenizer.eos_token
tokenizer.padding_side = "right"
texts = ["Q: Who keeps the light? A: Marla does.", "Q: Boat name? A: Petrel."]
batch = tokenizer([t + tokenizer.eos_token for t in texts], padding=True, return_tensors="pt").to(device)
batch["labels"] = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
# %%
base = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
model = get_peft_model(base, LoraConfig(task_type="CAUSAL_LM", r=4, lora_alpha=16, lora_dropout=0.05, target_modules=["q_proj", "v_proj"])).to(device)
optimizer = torch.optim.AdamW([p for p in model.parameters() if p.requires_grad], lr=1e-3)
# %%
model.train()
losses = []
for step in range(4):
    loss = model(**batch, use_cache=False).loss
    loss.backward()
    optimizer.step()
    optimizer.zero_grad()
    losses.append(loss.item())
print(f"loss {losses[0]:.3f} -> {losses[-1]:.3f}")
