# %%
import tempfile
import torch
import torch.nn.functional as F
from torch import nn
from transformers import DistilBertConfig, DistilBertForSequenceClassification, Trainer, TrainingArguments

torch.manual_seed(120)
device = "cuda" if torch.cuda.is_available() else "cpu"

level = torch.arange(96) % 4
essays = torch.randint(0, 5, (96, 6)) + 5 * level[:, None] + 1
grade = (level - 1.5) / 1.5
marked = [{"input_ids": e, "labels": g} for e, g in zip(essays, grade)]
grader = DistilBertForSequenceClassification(DistilBertConfig(
    vocab_size=24, dim=16, n_layers=1, n_heads=2, hidden_dim=32, max_position_embeddings=6, num_labels=1, seq_classif_dropout=0.0))
# %%
class RobustTrainer(Trainer):
    def compute_loss(self, model, inputs, return_outputs=False, **kwargs):
        marks = inputs.pop("labels")
        outputs = model(**inputs)
        loss = F.smooth_l1_loss(outputs.logits, marks)
        return (loss, outputs) if return_outputs else loss


settings = TrainingArguments(tempfile.mkdtemp(), max_steps=70, learning_rate=1e-2, per_device_train_batch_size=16, logging_steps=20,
                             report_to=[], save_strategy="no", disable_tqdm=True, use_cpu=True)
# %%
RobustTrainer(model=grader, args=settings, train_dataset=marked).train()
