# %%
import numpy as np
import pandas as pd
import torch
import torch.nn as nn
import torch.nn.functional as F
from sklearn.model_selection import train_test_split

torch.manual_seed(15)
cuda = torch.cuda.is_available()
device = torch.device("cuda" if cuda else "cpu")

T = 3.0
alpha = 0.7
bs = 50
# %%
# stands in for the download
scan = np.random.RandomState(44)
stencils = np.kron(scan.rand(10, 5, 5) > 0.55, np.ones((2, 2)))
drawn = scan.randint(0, 10, 600)
scans = (stencils[drawn] * 170 + scan.normal(35, 45, (600, 10, 10))).clip(0, 255).astype(int)
table = pd.DataFrame(scans.reshape(600, -1), columns=[f"pixel{p}" for p in range(100)])
table.insert(0, "label", drawn)
table[:500].to_csv("digits_train.csv", index=False)
table[500:].drop(columns="label").to_csv("digits_test.csv", index=False)
# %%
df = pd.read_csv("digits_train.csv")
labels = df.pop("label").values
pixels = df.values.reshape(-1, 1, 10, 10) / 255.0
test_pixels = pd.read_csv("digits_test.csv").values.reshape(-1, 1, 10, 10) / 255.0

x_tr, x_va, y_tr, y_va = train_test_split(pixels, labels, test_size=0.2, stratify=labels, random_state=15)
x_tr, x_va, x_te = (torch.from_numpy(a).float().to(device) for a in (x_tr, x_va, test_pixels))
y_tr, y_va = (torch.from_numpy(a).long().to(device) for a in (y_tr, y_va))


def minibatches():
    perm = torch.randperm(len(x_tr), device=device)
    for start in range(0, len(x_tr), bs):
        idx = perm[start:start + bs]
        yield x_tr[idx], y_tr[idx]
# %%
teacher = nn.Sequential(
    nn.Conv2d(1, 12, 3, padding=1, bias=False),
    nn.BatchNorm2d(12),
    nn.ReLU(),
    nn.MaxPool2d(2),
    nn.Flatten(),
    nn.Linear(12 * 5 * 5, 48),
    nn.ReLU(),
    nn.Dropout(0.3),
    nn.Linear(48, 10),
).to(device)
student = nn.Sequential(nn.Flatten(), nn.Linear(100, 16), nn.ReLU(), nn.Linear(16, 10)).to(device)


def accuracy(net):
    net.eval()
    with torch.no_grad():
        return (net(x_va).argmax(1) == y_va).float().mean().item()


def n_params(net):
    return sum(p.numel() for p in net.parameters())
# %%
teacher_opt = torch.optim.Adam(teacher.parameters(), lr=4e-3)
for ep in range(4):
    teacher.train()
    log = []
    for x, y in minibatches():
        loss = F.cross_entropy(teacher(x), y)
        teacher_opt.zero_grad()
        loss.backward()
        teacher_opt.step()
        log.append(loss.item())
    print("teacher", ep, round(np.mean(log), 3), round(accuracy(teacher), 3))
# %%
def kd_loss(student_logits, teacher_logits, y):
    soft = F.kl_div(
        F.log_softmax(student_logits / T, dim=1),
        F.softmax(teacher_logits / T, dim=1),
        reduction="batchmean",
    )
    hard = F.cross_entropy(student_logits, y)
    return alpha * T * T * soft + (1 - alpha) * hard


teacher.eval()
student_opt = torch.optim.SGD(student.parameters(), lr=0.03, momentum=0.9, nesterov=True)
for ep in range(5):
    student.train()
    log = []
    for x, y in minibatches():
        with torch.no_grad():
            teacher_logits = teacher(x)
        loss = kd_loss(student(x), teacher_logits, y)
        student_opt.zero_grad()
        loss.backward()
        student_opt.step()
        log.append(loss.item())
    print("student", ep, round(np.mean(log), 3), round(accuracy(student), 3))
# %%
student.eval()
with torch.no_grad():
    guess = student(x_te).argmax(1)
    agreement = (guess == teacher(x_te).argmax(1)).float().mean().item()
print(f"{n_params(teacher)} -> {n_params(student)} parameters, agreement on test {agreement:.2f}")
pd.DataFrame({"ImageId": np.arange(1, len(guess) + 1), "Label": guess.cpu().numpy()}).to_csv("sub.csv", index=False)
