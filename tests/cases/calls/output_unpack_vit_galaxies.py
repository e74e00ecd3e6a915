# %%
import torch
import torch.nn as nn
import torch.nn.functional as F
from transformers import ViTConfig, ViTForImageClassification

torch.manual_seed(23)
device = torch.device("cuda" if torch.cuda.is_available() else "cpu")

# %%
cutouts, morphology = torch.randn(32, 1, 20, 20), torch.randint(0, 3, (32,))
vit = ViTForImageClassification(ViTConfig(image_size=20, patch_size=5, num_channels=1, hidden_size=18, intermediate_size=24,
                                          num_hidden_layers=1, num_attention_heads=3, num_labels=3)).to(device)
opt = torch.optim.AdamW(vit.parameters(), lr=1e-3)
ACCUMULATE = 2

def forward_batch(images, classes):
    loss, logits = vit(pixel_values=images.to(device), labels=classes.to(device))
    return loss, logits

# %%
right = 0
for n, (images, classes) in enumerate(zip(cutouts.split(4), morphology.split(4)), start=1):
    batch_loss, scores = forward_batch(images, classes)
    (batch_loss / ACCUMULATE).backward()
    right += (scores.argmax(-1).cpu() == classes).sum().item()
    if n % ACCUMULATE == 0:
        opt.step()
        opt.zero_grad()
print(right / len(cutouts))
