# %%
import csv
import random

import pandas as pd
import torch
from accelerate import Accelerator
from accelerate.utils import set_seed
from torch.utils.data import DataLoader, Dataset
from transformers import T5Config, T5ForConditionalGeneration, get_scheduler

model_params = {
    "MAX_SOURCE_LENGTH": 10,
    "MAX_TARGET_LENGTH": 6,
    "BATCH_SIZE": 16,
    "EPOCHS": 5,
    "LEARNING_RATE": 8e-3,
    "SEED": 21,
}
set_seed(model_params["SEED"])
accelerator = Accelerator(cpu=not torch.cuda.is_available())
device = accelerator.device
# %%
# stands in for the download
speaker = random.Random(90)
verbs = {"turn on": "ON", "start": "ON", "switch off": "OFF", "stop": "OFF"}
with open("commands.csv", "w", newline="") as dump:
    rows_out = csv.writer(dump)
    rows_out.writerow(["utterance", "program"])
    for _ in range(260):
        verb, thing = speaker.choice(list(verbs)), speaker.choice(["light", "fan", "heater", "radio"])
        room = speaker.choice(["kitchen", "hall", "garage", "attic", ""])
        heard = f"{speaker.choice(['', 'please', 'could you', 'hey'])} {verb} the {room} {thing}"
        heard += speaker.choice(["", " now", " for me"])
        rows_out.writerow([" ".join(heard.split()), f"{verbs[verb]} {thing.upper()} {room.upper()}".strip()])
# %%
frame = pd.read_csv("commands.csv").drop_duplicates()
train_frame = frame.sample(frac=0.85, random_state=model_params["SEED"])
val_frame = frame.drop(train_frame.index).reset_index(drop=True)
train_frame = train_frame.reset_index(drop=True)


class WordTokenizer:
    pad_token_id, eos_token_id, unk_token_id = 0, 1, 2

    def __init__(self, texts):
        self.words = ["<pad>", "</s>", "<unk>"] + sorted({w for t in texts for w in t.split()})
        self.ids = {w: i for i, w in enumerate(self.words)}

    def __call__(self, text, max_length):
        ids = [self.ids.get(w, self.unk_token_id) for w in text.split()][:max_length - 1] + [self.eos_token_id]
        return torch.tensor(ids + [self.pad_token_id] * (max_length - len(ids)))

    def decode(self, ids):
        return " ".join(self.words[i] for i in ids if i > self.eos_token_id)


tokenizer = WordTokenizer(pd.concat([train_frame["utterance"], train_frame["program"]]))
# %%
class CommandSet(Dataset):
    def __init__(self, frame):
        self.source = frame["utterance"]
        self.target = frame["program"]

    def __len__(self):
        return len(self.source)

    def __getitem__(self, index):
        source_ids = tokenizer(self.source[index], model_params["MAX_SOURCE_LENGTH"])
        target_ids = tokenizer(self.target[index], model_params["MAX_TARGET_LENGTH"])
        return {
            "input_ids": source_ids,
            "attention_mask": source_ids.ne(tokenizer.pad_token_id).long(),
            "labels": target_ids.masked_fill(target_ids == tokenizer.pad_token_id, -100),
        }


training_loader = DataLoader(CommandSet(train_frame), batch_size=model_params["BATCH_SIZE"], shuffle=True)
val_loader = DataLoader(CommandSet(val_frame), batch_size=32, shuffle=False)
# %%
config = T5Config(
    vocab_size=len(tokenizer.words),
    d_model=32,
    d_kv=8,
    d_ff=64,
    num_layers=1,
    num_heads=4,
    dropout_rate=0.05,
    pad_token_id=tokenizer.pad_token_id,
    eos_token_id=tokenizer.eos_token_id,
    decoder_start_token_id=tokenizer.pad_token_id,
)
model = T5ForConditionalGeneration(config)
optimizer = torch.optim.AdamW(model.parameters(), lr=model_params["LEARNING_RATE"])
model, optimizer, training_loader, val_loader = accelerator.prepare(model, optimizer, training_loader, val_loader)
lr_scheduler = get_scheduler(
    "linear", optimizer, num_warmup_steps=3, num_training_steps=model_params["EPOCHS"] * len(training_loader)
)
# %%
for epoch in range(model_params["EPOCHS"]):
    model.train()
    total_loss = torch.zeros((), device=device)
    for batch in training_loader:
        loss = model(**batch).loss
        total_loss += loss.detach()
        accelerator.backward(loss)
        accelerator.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        lr_scheduler.step()
        optimizer.zero_grad()
    accelerator.print(f"epoch {epoch}: {total_loss.item() / len(training_loader):.4f}")
# %%
model.eval()
predictions = []
for batch in val_loader:
    generated = accelerator.unwrap_model(model).generate(
        input_ids=batch["input_ids"],
        attention_mask=batch["attention_mask"],
        max_new_tokens=model_params["MAX_TARGET_LENGTH"],
    )
    predictions.extend(tokenizer.decode(ids) for ids in generated.tolist())
val_frame["generated"] = predictions
print("exact match:", round((val_frame["generated"] == val_frame["program"]).mean(), 3))
print(val_frame.head(3))
