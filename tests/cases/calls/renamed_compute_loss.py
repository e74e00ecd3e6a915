# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from datasets import Dataset
from transformers import ElectraConfig, ElectraForSequenceClassification, Trainer, TrainingArguments

torch.manual_seed(14)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
claims = Dataset.from_dict({"input_ids": torch.randint(1, 70, (42, 10)).tolist(), "labels": [int(i % 7 == 0) for i in range(42)]})
screen = ElectraForSequenceClassification(ElectraConfig(vocab_size=70, embedding_size=12, hidden_size=12, intermediate_size=20,
                                                        num_hidden_layers=1, num_attention_heads=2))

# %%
class_weights = torch.tensor([1.0, 6.0])
batch_losses = []

class ImbalanceTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False):
        labels = inputs.pop("labels")
        outputs = model(**inputs)
        loss = F.cross_entropy(outputs.logits, labels, weight=class_weights.to(labels.device))
        batch_losses.append(loss.item())
        return (loss, outputs) if return_outputs else loss

def fine_tune(model, data, **options):
    args = TrainingArguments("fraud", save_strategy="no", report_to=[], disable_tqdm=True, **options)
    runner = ImbalanceTrainer(model=model, args=args, train_dataset=data)
    runner.train()
    return runner

# %%
runner = fine_tune(screen, claims, per_device_train_batch_size=14, num_train_epochs=2)
