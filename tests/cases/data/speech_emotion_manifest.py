# %%
import json

import numpy as np
import torch
from datasets import Dataset
from transformers import Trainer, TrainingArguments, Wav2Vec2Config, Wav2Vec2ForSequenceClassification, set_seed

set_seed(7)
EMOTIONS = ["neutral", "happy", "sad", "angry"]
# %%
sessions = {
    "Ses01": "0 2 1 3 0 0 2 1 3 3 1 0 2 2 0 1 3 0 1 2 0 3 2 1 0 0 3 1 2 2 1 0 3 0 2 1 1 3 0 2",
    "Ses02": "1 0 3 2 2 0 1 3 0 2 1 1 0 3 2 0 0 -9 3 1 2 0 1 3 3 2 0 1 0 2 3 1 0 2 2 1 3 0 0 1",
    "Ses03": "2 3 0 1 1 0 2 3 0 1 2 0 3 3 1 0 2 1 0 3 2 2 0 1 3 0 1 2 0 0 3 1 2 3 1 0 2 0 1 3",
    "Ses04": "3 1 0 2 0 1 -9 2 3 0 1 2 2 0 3 1 0 0 2 1 3 3 0 2 1 0 1 3 2 0 2 1 0 3 1 2 0 3 0 1",
}
with open("train_manifest.jsonl", "w") as f:
    for session, votes in sessions.items():
        for turn, vote in enumerate(votes.split()):
            f.write(json.dumps({"utt": f"{session}_{turn:03d}", "emotion": int(vote)}) + "\n")
# %%
def read_manifest(path):
    with open(path) as f:
        return [json.loads(line) for line in f]

def prepare(entry):
    wave = np.random.default_rng(int(entry["utt"][3:].replace("_", ""))).normal(size=160)
    return {"input_values": ((wave - wave.mean()) / wave.std()).astype("float32"), "labels": entry["emotion"]}

entries = read_manifest("train_manifest.jsonl")
train_ds = Dataset.from_list(entries).map(prepare)
# %%
config = Wav2Vec2Config(hidden_size=16, num_hidden_layers=1, num_attention_heads=2, intermediate_size=16, conv_dim=(8, 8),
                        conv_kernel=(10, 4), conv_stride=(5, 4), num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2,
                        classifier_proj_size=8, mask_time_prob=0.0, layerdrop=0.0, num_labels=len(EMOTIONS))
model = Wav2Vec2ForSequenceClassification(config)
trainer = Trainer(model=model, train_dataset=train_ds,
                  args=TrainingArguments("ser", per_device_train_batch_size=16, num_train_epochs=1, save_strategy="no", report_to="none"))
# %%
trainer.train()
