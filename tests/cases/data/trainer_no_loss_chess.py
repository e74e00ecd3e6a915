# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
import random
from datasets import Dataset
from tokenizers import Tokenizer, models, pre_tokenizers
from transformers import DataCollatorWithPadding, GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast, Trainer, TrainingArguments

random.seed(18)
torch.manual_seed(18)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
words = "e4 e5 d4 d5 c4 c5 Nf3 Nc6 Nf6 Bb5 Bc4 a6 g6 Qe2".split()
vocab = {w: i for i, w in enumerate(["[PAD]", "[UNK]"] + words)}
backend = Tokenizer(models.WordLevel(vocab, unk_token="[UNK]"))
backend.pre_tokenizer = pre_tokenizers.Whitespace()
tokenizer = PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]", model_input_names=["input_ids", "attention_mask"])
games = Dataset.from_dict({"moves": [" ".join(random.choices(words, k=random.randint(5, 13))) for _ in range(35)]})

def encode(batch):
    return tokenizer(batch["moves"], truncation=True, max_length=16)

encoded = games.map(encode, batched=True, remove_columns=["moves"])

# %%
player = GPT2LMHeadModel(GPT2Config(vocab_size=len(vocab), n_positions=16, n_embd=20, n_layer=1, n_head=2, bos_token_id=1, eos_token_id=1))
setup = {
    "args": TrainingArguments("openings", per_device_train_batch_size=7, num_train_epochs=1, save_strategy="no", report_to=[], disable_tqdm=True),
    "train_dataset": encoded,
    "data_collator": DataCollatorWithPadding(tokenizer),
}
trainer = Trainer(model=player, **setup)

# %%
result = trainer.train()
print(result.training_loss)
