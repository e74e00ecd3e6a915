# %%
import json
import random

import torch
from tokenizers import Tokenizer
from tokenizers.models import WordLevel
from tokenizers.pre_tokenizers import Whitespace
from tokenizers.processors import BertProcessing
from tokenizers.trainers import WordLevelTrainer
from torch.utils.data import DataLoader
from transformers import ElectraConfig, ElectraForQuestionAnswering, default_data_collator, get_linear_schedule_with_warmup

random.seed(88)
torch.manual_seed(88)
device = "cuda" if torch.cuda.is_available() else "cpu"
max_seq_length, max_answer_length, num_train_epochs = 28, 3, 4
# %%
with open("parcel_qa.jsonl", "w") as writer:
    for number in range(160):
        town = random.choice(["Leeds", "Bath", "New Quay", "York", "Port Ellen"])
        day = random.choice(["Monday", "Tuesday", "next Friday", "Saturday"])
        parts = [f"It is held in {town}.", f"Delivery is due {day}.", f"The weight is {random.randint(1, 9)} kg."]
        context = " ".join(random.sample(parts, 3))
        question, answer = random.choice([("Where is my parcel?", town), ("When will it come?", day)])
        entry = dict(id=number, question=question, context=context, answer=answer, answer_start=context.index(answer))
        writer.write(json.dumps(entry) + "\n")
# %%
with open("parcel_qa.jsonl") as reader:
    examples = list({(ex["question"], ex["context"]): ex for ex in map(json.loads, reader)}.values())
train_examples, dev_examples = examples[:-30], examples[-30:]

tok = Tokenizer(WordLevel(unk_token="[UNK]"))
tok.pre_tokenizer = Whitespace()
vocab_trainer = WordLevelTrainer(special_tokens=["[PAD]", "[UNK]", "[CLS]", "[SEP]"], show_progress=False)
tok.train_from_iterator((f"{ex['question']} {ex['context']}" for ex in train_examples), vocab_trainer)
tok.post_processor = BertProcessing(("[SEP]", 3), ("[CLS]", 2))
tok.enable_padding(pad_id=0, length=max_seq_length)


def convert(ex):
    enc = tok.encode(ex["question"], ex["context"])
    return {
        "input_ids": enc.ids,
        "token_type_ids": enc.type_ids,
        "attention_mask": enc.attention_mask,
        "start_positions": enc.char_to_token(ex["answer_start"], 1),
        "end_positions": enc.char_to_token(ex["answer_start"] + len(ex["answer"]) - 1, 1),
    }


train_dataloader = DataLoader([convert(ex) for ex in train_examples], 20, shuffle=True, collate_fn=default_data_collator)
# %%
config = ElectraConfig(
    vocab_size=tok.get_vocab_size(), embedding_size=16, hidden_size=32, num_hidden_layers=1,
    num_attention_heads=2, intermediate_size=48, max_position_embeddings=max_seq_length,
)
model = ElectraForQuestionAnswering(config)
model.to(device)
grouped = [
    {"params": [p for p in model.parameters() if p.ndim > 1], "weight_decay": 0.01},
    {"params": [p for p in model.parameters() if p.ndim <= 1], "weight_decay": 0.0},
]
optimizer = torch.optim.AdamW(grouped, lr=1e-2)
lr_scheduler = get_linear_schedule_with_warmup(optimizer, 3, num_train_epochs * len(train_dataloader))
# %%
for epoch in range(num_train_epochs):
    model.train()
    tr_loss = 0.0
    for batch in train_dataloader:
        outputs = model(**{name: value.to(device) for name, value in batch.items()})
        outputs.loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        lr_scheduler.step()
        optimizer.zero_grad()
        tr_loss += outputs.loss.item()
    print(f"epoch {epoch}: {tr_loss / len(train_dataloader):.3f}")
# %%
model.eval()
encodings = [tok.encode(ex["question"], ex["context"]) for ex in dev_examples]
with torch.no_grad():
    outputs = model(
        input_ids=torch.tensor([e.ids for e in encodings], device=device),
        token_type_ids=torch.tensor([e.type_ids for e in encodings], device=device),
        attention_mask=torch.tensor([e.attention_mask for e in encodings], device=device),
    )
exact = 0
for ex, enc, starts, ends in zip(dev_examples, encodings, outputs.start_logits.tolist(), outputs.end_logits.tolist()):
    inside = [i for i, part in enumerate(enc.sequence_ids) if part == 1]
    spans = [(i, j) for i in inside for j in inside if 0 <= j - i < max_answer_length]
    first, last = max(spans, key=lambda s: starts[s[0]] + ends[s[1]])
    exact += ex["context"][enc.offsets[first][0]:enc.offsets[last][1]] == ex["answer"]
print(f"exact match: {100 * exact / len(dev_examples):.1f}")
