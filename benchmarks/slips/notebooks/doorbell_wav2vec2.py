# %%
# which sound was that? tiny wav2vec2 from scratch for the hallway mic
import csv
import pathlib

import numpy as np
import torch
from sklearn.metrics import balanced_accuracy_score
from sklearn.model_selection import train_test_split
from transformers import Wav2Vec2Config, Wav2Vec2FeatureExtractor, Wav2Vec2ForSequenceClassification, set_seed

set_seed(5)
device = "cuda" if torch.cuda.is_available() else "cpu"
RATE = 8000
# %%
noise = np.random.default_rng(50)
pathlib.Path("clips").mkdir(exist_ok=True)
with open("clips.csv", "w", newline="") as f:
    table = csv.writer(f)
    table.writerow(["file", "sound"])
    for i in range(90):
        sound, hz, decay = [("doorbell", 900, 8), ("knock", 150, 30), ("alarm", 3000, 0)][i % 3]
        t = np.arange(noise.integers(480, 640)) / 8000
        clip = 0.5 * np.sin(2 * np.pi * hz * noise.uniform(0.95, 1.05) * t) * np.exp(-decay * t)
        np.save(f"clips/{i:02d}.npy", (clip + noise.normal(0, 0.04, t.size)).astype("float32"))
        table.writerow([f"clips/{i:02d}.npy", sound])
# %%
with open("clips.csv", newline="") as f:
    rows = list(csv.DictReader(f))
label2id = {name: i for i, name in enumerate(sorted({row["sound"] for row in rows}))}
clips = [(np.load(row["file"]), label2id[row["sound"]]) for row in rows]
train_clips, test_clips = train_test_split(clips, test_size=18, stratify=[c[1] for c in clips], random_state=5)
extractor = Wav2Vec2FeatureExtractor(sampling_rate=RATE, do_normalize=True, return_attention_mask=True)


def batchify(items):
    audio, labels = zip(*items)
    batch = extractor(list(audio), sampling_rate=RATE, padding=True, return_tensors="pt")
    batch["labels"] = torch.tensor(labels)
    return batch


train_dl = torch.utils.data.DataLoader(train_clips, batch_size=12, shuffle=True, collate_fn=batchify)
test_dl = torch.utils.data.DataLoader(test_clips, batch_size=9, collate_fn=batchify)
# %%
cfg = Wav2Vec2Config(
    conv_dim=(12, 12), conv_kernel=(16, 4), conv_stride=(8, 4), feat_extract_norm="layer",
    hidden_size=24, num_hidden_layers=1, num_attention_heads=2, intermediate_size=48,
    num_conv_pos_embeddings=4, num_conv_pos_embedding_groups=2, do_stable_layer_norm=True,
    classifier_proj_size=16, layerdrop=0.0, mask_time_prob=0.0,
    label2id=label2id, id2label={i: name for name, i in label2id.items()},
)
w2v = Wav2Vec2ForSequenceClassification(cfg).to(device)
opt = torch.optim.AdamW(w2v.parameters(), lr=6e-3)
# %%
for ep in range(3):
    w2v.train()
    running = []
    for batch in train_dl:
        loss = w2v(**batch.to(device)).loss
        loss.backward()
        opt.step()
        opt.zero_grad()
        running.append(loss.detach())
    print(ep, round(torch.stack(running).mean().item(), 3))
# %%
w2v.eval()
heard, actual = [], []
for batch in test_dl:
    actual += batch.pop("labels").tolist()
    with torch.inference_mode():
        heard += w2v(**batch.to(device)).logits.argmax(-1).tolist()
print("balanced acc", balanced_accuracy_score(actual, heard))
print([cfg.id2label[i] for i in heard[:5]])
