# %%
"""Instruction-tune a toy Llama on request -> shell command, with loss on the reply only."""
import itertools
import json
import random

import torch
import transformers
from transformers import LlamaConfig, LlamaForCausalLM, Trainer, TrainingArguments

transformers.set_seed(13)
device = "cuda" if torch.cuda.is_available() else "cpu"
IGNORE_INDEX = -100
# %%
verbs = {"show": "cat", "count lines in": "wc -l", "compress": "gzip -k", "print the top of": "head"}
names = ["notes.txt", "app.log", "data.csv", "todo.md", "main.c", "index.html"]
with open("sft.jsonl", "w", encoding="utf-8") as fp:
    for opener, verb, name in itertools.product(["", "please", "can you", "now", "help me"], verbs, names):
        record = {"instruction": f"{opener} {verb} {name}".strip(), "output": f"{verbs[verb]} {name}"}
        fp.write(json.dumps(record) + "\n")
# %%
with open("sft.jsonl", encoding="utf-8") as fp:
    records = [json.loads(row) for row in fp]
random.shuffle(records)
train_records, eval_records = records[:104], records[104:]

words = sorted({w for rec in train_records for w in f"{rec['instruction']} {rec['output']}".split()})
id_to_token = ["<pad>", "<s>", "</s>", "<unk>", "<reply>", *words]
token_to_id = {tok: i for i, tok in enumerate(id_to_token)}
PAD, BOS, EOS, UNK, REPLY = range(5)


def to_ids(text: str) -> list[int]:
    return [token_to_id.get(w, UNK) for w in text.split()]


def build_example(rec: dict) -> dict:
    prompt, reply = [BOS, *to_ids(rec["instruction"]), REPLY], [*to_ids(rec["output"]), EOS]
    return {"input_ids": prompt + reply, "labels": [IGNORE_INDEX] * len(prompt) + reply}


def collate(examples: list[dict]) -> dict:
    width = max(len(ex["input_ids"]) for ex in examples)
    input_ids = torch.tensor([ex["input_ids"] + [PAD] * (width - len(ex["input_ids"])) for ex in examples])
    labels = torch.tensor([ex["labels"] + [IGNORE_INDEX] * (width - len(ex["labels"])) for ex in examples])
    return {"input_ids": input_ids, "attention_mask": input_ids.ne(PAD).long(), "labels": labels}
# %%
llama = LlamaForCausalLM(LlamaConfig(
    vocab_size=len(id_to_token), hidden_size=32, intermediate_size=64, num_hidden_layers=1,
    num_attention_heads=4, num_key_value_heads=2, max_position_embeddings=32,
    pad_token_id=PAD, bos_token_id=BOS, eos_token_id=EOS,
)).to(device)
# %%
trainer = Trainer(
    model=llama,
    args=TrainingArguments(
        output_dir="sft-run",
        num_train_epochs=5,
        per_device_train_batch_size=13,
        gradient_accumulation_steps=2,
        learning_rate=1.5e-2,
        lr_scheduler_type="constant",
        logging_steps=5,
        save_strategy="no",
        dataloader_pin_memory=torch.cuda.is_available(),
        disable_tqdm=True,
        report_to=[],
        seed=13,
    ),
    train_dataset=[build_example(rec) for rec in train_records],
    eval_dataset=[build_example(rec) for rec in eval_records],
    data_collator=collate,
)
trainer.train()
print("reply loss:", trainer.evaluate()["eval_loss"])
# %%
llama.eval()
prompts = [[BOS, *to_ids(rec["instruction"]), REPLY] for rec in eval_records]
longest = max(map(len, prompts))
left_padded = torch.tensor([[PAD] * (longest - len(p)) + p for p in prompts], device=llama.device)
generated = llama.generate(left_padded, attention_mask=left_padded.ne(PAD).long(), max_new_tokens=5, do_sample=False)
replies = [" ".join(id_to_token[i] for i in row if i not in (PAD, EOS)) for row in generated[:, longest:].tolist()]
print("exact match:", sum(a == rec["output"] for a, rec in zip(replies, eval_records)) / len(replies))
print(eval_records[0]["instruction"], "->", replies[0])
