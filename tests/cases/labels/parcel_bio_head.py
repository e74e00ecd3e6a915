# %%
import random

from datasets import Dataset
from transformers import DistilBertConfig, DistilBertForTokenClassification, Trainer, TrainingArguments, set_seed

set_seed(14)
ENTITIES = ["NAME", "STREET", "TOWN", "POSTCODE"]
tag2id = {t: i for i, t in enumerate(["O"] + [f"{p}-{e}" for e in ENTITIES for p in "BI"])}

def address():
    tags = []
    for entity in ENTITIES:
        tags += [f"B-{entity}"] + [f"I-{entity}"] * random.randint(0, 2)
    tags += ["O"] * (14 - len(tags))
    return {"input_ids": [random.randrange(1, 90) for _ in tags], "tags": tags}

parcels = Dataset.from_list([address() for _ in range(32)])
# %%
parcels = parcels.map(lambda row: {"labels": [tag2id[t] for t in row["tags"]]}, remove_columns=["tags"])
# %%
ARCH = {
    "vocab_size": 90, "dim": 16, "hidden_dim": 32, "n_layers": 1, "n_heads": 2, "max_position_embeddings": 32,
    "num_labels": len(ENTITIES) + 1,
}

def make_trainer(data, **overrides):
    parser = DistilBertForTokenClassification(DistilBertConfig(**ARCH))
    args = TrainingArguments("parcel-ner", save_strategy="no", report_to="none", **overrides)
    return Trainer(model=parser, args=args, train_dataset=data)

trainer = make_trainer(parcels, num_train_epochs=1, per_device_train_batch_size=8)
# %%
trainer.train()
