# %%
import torch
from datasets import Dataset
from transformers import BertConfig, BertForMaskedLM, BertTokenizer
from transformers import DataCollatorForLanguageModeling, Trainer, TrainingArguments

torch.manual_seed(0)
device = "cuda" if torch.cuda.is_available() else "cpu"

# %%
lines = ["the river rises in the hills and flows north", "its valley was settled early",
         "mills lined both banks until the railway came", "floods are common in spring"] * 5
words = sorted({w for line in lines for w in line.lower().split()})
specials = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
tokenizer = BertTokenizer(vocab={w: i for i, w in enumerate(specials + words)})
raw = Dataset.from_dict({"text": lines})
tokenized = raw.map(lambda b: tokenizer(b["text"]), batched=True, remove_columns=["text"])

# %%
BLOCK = 12

def group_texts(batch):
    ids = sum(batch["input_ids"], [])
    usable = len(ids) // BLOCK * BLOCK
    return {"input_ids": [ids[i:i + BLOCK] for i in range(0, usable, BLOCK)]}

# %%
config = BertConfig(vocab_size=len(tokenizer), hidden_size=16, num_hidden_layers=1, num_attention_heads=2,
                    intermediate_size=32)
model = BertForMaskedLM(config)
collator = DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.3)
args = TrainingArguments(output_dir="out", per_device_train_batch_size=8, num_train_epochs=1,
                         save_strategy="no", report_to="none")

# %%
blocks = tokenized.map(group_texts, batched=True)
trainer = Trainer(model=model, args=args, train_dataset=blocks, data_collator=collator)
trainer.train()
