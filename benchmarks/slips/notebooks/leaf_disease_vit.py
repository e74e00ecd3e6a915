# %%
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from sklearn.metrics import confusion_matrix
from sklearn.model_selection import train_test_split
from transformers import Trainer, TrainingArguments, ViTConfig, ViTForImageClassification, set_seed

set_seed(26)
device = "cuda:0" if torch.cuda.is_available() else "cpu"
data_root = Path("leaves")
image_size = 16
image_mean, image_std = 0.5, 0.5
# %%
# stands in for the download
garden = np.random.default_rng(26)
for ailment, spot, many in [("healthy", None, 90), ("rust", (200, 100, 20), 50), ("mildew", (225, 225, 215), 40)]:
    Path("leaves", ailment).mkdir(parents=True, exist_ok=True)
    for shot in range(many):
        leaf = garden.normal((60, garden.integers(120, 170), 55), 14, (20, 20, 3))
        if spot:
            for down, across in garden.integers(0, 16, (7, 2)):
                leaf[down:down + 4, across:across + 4] = spot
        Image.fromarray(leaf.clip(0, 255).astype(np.uint8)).save(Path("leaves", ailment, f"{shot}.png"))
# %%
paths = sorted(data_root.rglob("*.png"))
class_names = sorted({p.parent.name for p in paths})
targets = [class_names.index(p.parent.name) for p in paths]
train_paths, eval_paths, train_targets, eval_targets = train_test_split(
    paths, targets, test_size=0.2, stratify=targets, random_state=26
)
frequency = torch.bincount(torch.tensor(train_targets)).float()
class_weights = frequency.sum() / (len(class_names) * frequency)
print(class_names, class_weights)
# %%
def to_pixel_values(image):
    image = image.convert("RGB").resize((image_size, image_size), Image.Resampling.BILINEAR)
    values = torch.as_tensor(np.array(image)).movedim(-1, 0).to(torch.float32) / 255
    return (values - image_mean) / image_std


class LeafDataset(torch.utils.data.Dataset):
    def __init__(self, paths, targets, flip=False):
        self.paths, self.targets, self.flip = paths, targets, flip

    def __len__(self):
        return len(self.paths)

    def __getitem__(self, i):
        with Image.open(self.paths[i]) as image:
            pixel_values = to_pixel_values(image)
        if self.flip and torch.rand(1).item() < 0.5:
            pixel_values = torch.flip(pixel_values, dims=[2])
        return {"pixel_values": pixel_values, "label": self.targets[i]}


def collate_fn(examples):
    return {
        "pixel_values": torch.stack([e["pixel_values"] for e in examples]),
        "labels": torch.tensor([e["label"] for e in examples]),
    }
# %%
model = ViTForImageClassification(
    ViTConfig(
        image_size=image_size,
        patch_size=4,
        hidden_size=24,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=48,
        hidden_dropout_prob=0.05,
        num_labels=len(class_names),
    )
).to(device)


class WeightedTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, **kwargs):
        labels = inputs["labels"]
        outputs = model(pixel_values=inputs["pixel_values"])
        loss_fct = torch.nn.CrossEntropyLoss(weight=class_weights.to(outputs.logits.device))
        loss = loss_fct(outputs.logits, labels)
        return (loss, outputs) if return_outputs else loss
# %%
training_args = TrainingArguments(
    output_dir="vit-leaves",
    per_device_train_batch_size=16,
    per_device_eval_batch_size=18,
    num_train_epochs=5,
    learning_rate=3e-3,
    logging_strategy="epoch",
    eval_strategy="epoch",
    save_strategy="no",
    remove_unused_columns=False,
    dataloader_pin_memory=False,
    disable_tqdm=True,
    report_to="none",
)
eval_ds = LeafDataset(eval_paths, eval_targets)
trainer = WeightedTrainer(
    model=model,
    args=training_args,
    data_collator=collate_fn,
    train_dataset=LeafDataset(train_paths, train_targets, flip=True),
    eval_dataset=eval_ds,
    compute_metrics=lambda p: {"accuracy": float((p.predictions.argmax(axis=1) == p.label_ids).mean())},
)
train_result = trainer.train()
# %%
output = trainer.predict(eval_ds)
print("mean training loss", round(train_result.training_loss, 3), "accuracy", output.metrics["test_accuracy"])
print(confusion_matrix(output.label_ids, output.predictions.argmax(axis=1)))
