# %%
import json
import math
import random

import torch
from tokenizers import Tokenizer, models, pre_tokenizers, processors
from transformers import (
    BertConfig,
    BertForMaskedLM,
    DataCollatorForLanguageModeling,
    PreTrainedTokenizerFast,
    Trainer,
    TrainingArguments,
    set_seed,
)

set_seed(21)
device = "cuda" if torch.cuda.is_available() else "cpu"
# %%
bench = random.Random(4)
motifs = ["GPPGPP", "KLAKLA", "RGDS", "EAAAK", "GGGS"]
with open("peptides.jsonl", "w") as handle:
    for n in range(150):
        tail = "".join(bench.choices("ACDEFGHIKLMNPQRSTVWY", k=3))
        sequence = "M" + "".join(bench.choices(motifs, k=3)) + tail
        handle.write(json.dumps({"accession": f"PEP{n:04d}", "sequence": sequence}) + "\n")
# %%
with open("peptides.jsonl") as handle:
    sequences = sorted({json.loads(line)["sequence"] for line in handle})
random.shuffle(sequences)

symbols = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"] + list("ACDEFGHIKLMNPQRSTVWY")
backend = Tokenizer(models.WordLevel({s: i for i, s in enumerate(symbols)}, unk_token="[UNK]"))
backend.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
backend.post_processor = processors.TemplateProcessing(single="[CLS] $A [SEP]", special_tokens=[("[CLS]", 2), ("[SEP]", 3)])
tokenizer = PreTrainedTokenizerFast(
    tokenizer_object=backend, pad_token="[PAD]", unk_token="[UNK]", cls_token="[CLS]", sep_token="[SEP]", mask_token="[MASK]"
)
encoded = [tokenizer(" ".join(s), truncation=True, max_length=32, return_special_tokens_mask=True) for s in sequences]
eval_examples, train_examples = encoded[:32], encoded[32:]
# %%
config = BertConfig(
    vocab_size=len(tokenizer),
    hidden_size=32,
    num_hidden_layers=1,
    num_attention_heads=2,
    intermediate_size=64,
    max_position_embeddings=32,
    pad_token_id=tokenizer.pad_token_id,
)
model = BertForMaskedLM(config).to(device)
print(f"{model.num_parameters():,} parameters")
# %%
training_args = TrainingArguments(
    output_dir="peptide-mlm",
    max_steps=16,
    per_device_train_batch_size=16,
    per_device_eval_batch_size=32,
    learning_rate=5e-3,
    warmup_steps=2,
    weight_decay=0.01,
    logging_steps=4,
    save_strategy="no",
    report_to="none",
    disable_tqdm=True,
    dataloader_pin_memory=device == "cuda",
    seed=21,
)
trainer = Trainer(
    model=model,
    args=training_args,
    train_dataset=train_examples,
    eval_dataset=eval_examples,
    data_collator=DataCollatorForLanguageModeling(tokenizer, mlm_probability=0.2),
)
trainer.train()
# %%
print(f"Masked-residue perplexity: {math.exp(trainer.evaluate()['eval_loss']):.1f}")

model.eval()
query = tokenizer("M G P P [MASK] P P R G D S", return_tensors="pt").to(model.device)
with torch.no_grad():
    logits = model(**query).logits
top = logits[query["input_ids"] == tokenizer.mask_token_id][0].softmax(-1).topk(3)
for token, p in zip(tokenizer.convert_ids_to_tokens(top.indices.tolist()), top.values.tolist()):
    print(token, round(p, 3))
